"""Measures layouts side by side."""

import os
import re
import shutil
import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .program import Program

# Size, ways and line size. A cache of 64 lines of a page each is a TLB.
CACHES = {"itlb": "262144,64,4096", "l1i": "32768,8,64"}
METRICS = [*CACHES, "taken", "size", "resident", "time"]
TIMED_ROUNDS = 21
RESIDENT_ROUNDS = 5


def figures(pattern: str, log: bytes) -> list[int]:
    found = re.search(pattern, log.decode(errors="replace"))
    if not found:
        sys.exit(f"no {pattern!r} in {log!r}")
    return [int(figure.replace(",", "")) for figure in found.groups()]


def misses(program: Program, name: str, cache: str) -> int:
    simulation = ["--cache-sim=yes", f"--I1={CACHES[cache]}", "--D1=32768,8,64", "--LL=1048576,16,64"]
    valgrind = ["valgrind", "--tool=cachegrind", "--cachegrind-out-file=/dev/null", *simulation]
    return figures(r"I1 +misses: +([\d,]+)", program.run(*valgrind, f"./{name}", *program.judging).stderr)[0]


def taken_branches(program: Program, name: str) -> int:
    """Counts the jumps of the whole process in callgrind's own file, so that regrind does not judge itself."""
    out = program.folder / f"{name}.jumps"
    flags = ["--tool=callgrind", "--dump-instr=yes", "--collect-jumps=yes", f"--callgrind-out-file={out}"]
    program.run("valgrind", *flags, f"./{name}", *program.judging)
    # A jump to the start of a `.cold` part is recorded as a call.
    text = out.read_text(errors="replace")
    cold = set(re.findall(r"^c?fn=(\(\d+\)) .*\.cold\b", text, re.MULTILINE))
    calls = re.findall(r"^cfn=(\(\d+\)).*\ncalls=(\d+)", text, re.MULTILINE)
    jumps = re.findall(r"^(?:jump|jcnd)=(\d+)", text, re.MULTILINE)
    return sum(map(int, jumps)) + sum(int(count) for callee, count in calls if callee in cold)


def simulated(program: Program, name: str, metric: str) -> int:
    return taken_branches(program, name) if metric == "taken" else misses(program, name, metric)


def resident(program: Program, executable: str) -> dict[str, float]:
    command = ["/usr/bin/time", "-f", "peak %M", "env", "LD_PRELOAD=./resident.so", executable, *program.judging]
    runs = [figures(r"resident (\d+) (\d+)\npeak (\d+)", program.run(*command).stderr) for _ in range(RESIDENT_ROUNDS)]
    return {key: statistics.median(r[i] for r in runs) for i, key in enumerate(("code_kib", "rodata_kib", "peak_kib"))}


def size(program: Program, name: str) -> dict[str, float]:
    program.run("strip", name, "-o", "stripped")
    code = figures(r"\.text +(\d+)", program.run("size", "-A", name).stdout)[0]
    return {"stripped_bytes": (program.folder / "stripped").stat().st_size, "code_bytes": code}


def seconds(program: Program, executable: str) -> float:
    start = time.perf_counter()
    program.run(executable, *program.judging)
    return time.perf_counter() - start


def judge(program: Program, names: list[str], metrics: list[str]) -> dict[str, dict[str, float]]:
    """Each layout's figures. Time is a ratio to the first layout, whose output all must reproduce."""
    expected = program.run(f"./{names[0]}", *program.judging).stdout
    for name in names[1:]:
        if program.run(f"./{name}", *program.judging).stdout != expected:
            sys.exit(f"the output of {name} differs from that of {names[0]}")

    rows: dict[str, dict[str, float]] = {name: {} for name in names}
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        jobs = {
            (n, m): pool.submit(simulated, program, n, m) for n in names for m in metrics if m in (*CACHES, "taken")
        }
        for (name, metric), job in jobs.items():
            rows[name][metric] = job.result()

    for name in names if "size" in metrics else []:
        rows[name].update(size(program, name))

    # On a disk, how much of a file gets mapped depends on how it came into the page cache.
    with tempfile.TemporaryDirectory(dir="/dev/shm") as memory:
        copies = [str(shutil.copy(program.folder / name, memory)) for name in names]
        if "resident" in metrics:
            program.run("cc", "-shared", "-fPIC", Path(__file__).with_name("resident.c"), "-o", "resident.so")
            for name, copy in zip(names, copies, strict=True):
                rows[name].update(resident(program, copy))
        if "time" in metrics:
            # In turns, so that a busy moment slows all layouts alike.
            rounds = [[seconds(program, copy) for copy in copies] for _ in range(TIMED_ROUNDS)]
            for i, name in enumerate(names):
                rows[name]["time"] = round(statistics.median(r[i] / r[0] for r in rounds), 3)
    return rows
