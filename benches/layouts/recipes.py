"""The layouts. To add one, write a function that makes the executable `name`, and list it in RECIPES."""

import os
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


RECIPES: dict[str, Callable[[Program, str], None]] = {
    "hfsort": sorted_by_lld,
    "cdsort": sorted_by_lld,
    "order": ordered,
    "order-names": partial(ordered, recorded="train-names.out"),
    **{f"order-{name}": partial(ordered, algorithm=name) for name in ("ph", "c3", "startup", "pages")},
}
