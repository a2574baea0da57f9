"""The layouts. To add one, write a function that makes the executable `name`, and list it in RECIPES."""

import os
import sys
import time
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

from .program import REPOSITORY, Program, run

PLAIN = "plain"
# The profile's file, and what callgrind is asked for.
PROFILES = {
    "train.out": ["--dump-instr=yes", "--collect-jumps=yes", "--demangle=no"],
    "train-names.out": ["--compress-strings=no", "--dump-line=no"],
}


@cache
def regrind() -> Path:
    if given := os.environ.get("REGRIND"):
        return Path(given).resolve()
    run("cargo", "build", "--release", "--target-dir", "target", cwd=REPOSITORY)
    return REPOSITORY / "target" / "release" / "regrind"


def profile(program: Program, name: str) -> str:
    """Profiles the plain link on the training input, unless that has been done."""
    path = program.folder / name
    if not path.exists() or path.stat().st_mtime < (program.folder / PLAIN).stat().st_mtime:
        flags = ["--tool=callgrind", "--callgrind-out-file=partial.out", *PROFILES[name]]
        program.run("valgrind", *flags, f"./{PLAIN}", *program.training)
        (program.folder / "partial.out").rename(path)
    return name


def order(program: Program, name: str, recorded: str, *flags: str) -> Path:
    file = program.folder / f"{name}.txt"
    program.run(regrind(), "order", profile(program, recorded), "--binary", PLAIN, *flags, "-o", file)
    return file


def sorted_by_lld(program: Program, name: str) -> None:
    calls = order(program, name, "train.out", "--format", "call-graph")
    options = f"--call-graph-ordering-file={calls},--call-graph-profile-sort={name},--no-warn-symbol-ordering"
    program.link(name, f"-Wl,{options}")


def ordered(program: Program, name: str, algorithm: str = "auto", recorded: str = "train.out") -> None:
    symbols = order(program, name, recorded, "--format", "lld", "--algorithm", algorithm)
    program.link(name, f"-Wl,--symbol-ordering-file={symbols},--no-warn-symbol-ordering")


def timed_link(program: Program, name: str, *flags: str) -> None:
    """Links, and says how long that takes beside a link without the flags."""
    seconds = []
    for output, chosen in ("timed", ()), (name, flags):
        start = time.perf_counter()
        program.link(output, *chosen)
        seconds.append(time.perf_counter() - start)
    print(f"{name} links in {seconds[1]:.1f} s, {seconds[1] / seconds[0]:.1f} x the plain link", file=sys.stderr)


def packed(program: Program, name: str, form: str) -> None:
    out = program.folder / f"{name}.out"
    recorded = profile(program, "train.out")
    program.run(regrind(), "pack", recorded, "--binary", PLAIN, "--map", f"{PLAIN}.map", "--format", form, "-o", out)
    timed_link(program, name, f"@{out}/link.rsp" if form == "lld" else f"-Wl,-T,{out}")


def blocks(program: Program, form: str) -> Path:
    file = program.folder / f"{form}.txt"
    program.run(regrind(), "blocks", profile(program, "train.out"), "--binary", PLAIN, "--format", form, "-o", file)
    return file


def bolted(program: Program, name: str) -> None:
    flags = ["-reorder-blocks=ext-tsp", "-reorder-functions=cdsort", "-split-functions", "-split-all-cold"]
    log = program.run("llvm-bolt-19", PLAIN, "-o", name, f"-data={blocks(program, 'bolt')}", *flags, "-dyno-stats")
    lines = (log.stdout + log.stderr).decode().splitlines()
    print(*(line for line in lines if ": taken branches" in line or "stale" in line), sep="\n", file=sys.stderr)


def clustered(program: Program, name: str) -> None:
    program.rebuild(name, f"-fbasic-block-sections=list={blocks(program, 'clusters')}")


def guided_by_clang(program: Program, name: str) -> None:
    program.rebuild("instrumented", "-fprofile-generate")
    program.run("env", "LLVM_PROFILE_FILE=train.profraw", "./instrumented", *program.training)
    program.run("llvm-profdata-19", "merge", "train.profraw", "-o", "train.profdata")
    program.rebuild(name, "-fprofile-use=train.profdata")


def trim(program: Program, name: str, *flags: str) -> Path:
    out = program.folder / f"{name}.out"
    recorded = profile(program, "train.out")
    program.run(regrind(), "trim", recorded, "--binary", PLAIN, "--map", f"{PLAIN}.map", *flags, "-o", out)
    return out


def trimmed(program: Program, name: str, flags: tuple[str, ...] = ()) -> None:
    """Only the input that was profiled can be expected to run, so these need --trained."""
    program.link(name, f"@{trim(program, name, '--format', 'strict', *flags)}/link.rsp")


def built_for_size(program: Program, name: str) -> None:
    program.rebuild(name, f"@{trim(program, name, '--format', 'optsize')}/compile.rsp")


RECIPES: dict[str, Callable[[Program, str], None]] = {
    "hfsort": sorted_by_lld,
    "cdsort": sorted_by_lld,
    "order": ordered,
    "order-names": partial(ordered, recorded="train-names.out"),
    "pack": partial(packed, form="lld"),
    "pack-script": partial(packed, form="script"),
    "bolt": bolted,
    "clusters": clustered,
    "pgo": guided_by_clang,
    "strict": trimmed,
    "strict-locals": partial(trimmed, flags=("--locals",)),
    "optsize": built_for_size,
    **{f"order-{name}": partial(ordered, algorithm=name) for name in ("ph", "c3", "startup", "pages")},
}
