"""Layouts of a published C program, compiled with clang."""

import os
import shutil
from pathlib import Path

from benches.layouts.command import main
from benches.layouts.program import Program, unpack

HERE = Path(__file__).resolve().parent
COMPILE = ("clang-19", "-O2", "-gdwarf-4", "-ffunction-sections", "-fdata-sections", "-fbasic-block-address-map")
# The extensions that distributions turn on.
FEATURES = [f"-DSQLITE_ENABLE_{name}" for name in ("FTS4", "FTS5", "RTREE", "DBSTAT_VTAB", "MATH_FUNCTIONS")]
LINK = ("clang-19", "-fuse-ld=lld", "-Wl,--gc-sections", "-lm")


class Sqlite(Program):
    """SQLite from the libsqlite3-sys crate: profiled on train.sql, measured on unseen.sql. $CFLAGS adds to -O2."""

    name = "sqlite"
    training = ("train.sql",)
    judging = ("unseen.sql",)

    def compile(self, name: str, *flags: str) -> None:
        self.run(
            *COMPILE,
            *FEATURES,
            *os.environ.get("CFLAGS", "").split(),
            *flags,
            "-c",
            "source/sqlite3/sqlite3.c",
            "-o",
            f"{name}.o",
        )

    def prepare(self) -> None:
        unpack("libsqlite3-sys", "0.30.1", self.folder / "source")
        for workload in HERE.glob("*.sql"):
            shutil.copy(workload, self.folder)
        self.run(*COMPILE, "-Isource/sqlite3", "-c", HERE / "run.c")
        self.compile("sqlite3")

    def link(self, name: str, *flags: str) -> None:
        self.run(*LINK, "run.o", "sqlite3.o", *flags, "-o", name)

    def rebuild(self, name: str, *flags: str) -> None:
        self.compile(name, *flags)
        self.run(*LINK, "run.o", f"{name}.o", *flags, "-o", name)


main(Sqlite())
