"""What a benchmark has to say about its program."""

import os
import shutil
import subprocess
import sys
from abc import ABC, abstractmethod
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
CACHE = Path(os.environ.get("REGRIND_BENCH") or Path.home() / ".cache" / "regrind-bench")

# Cargo has no command that only unpacks a crate, but it vendors the dependencies of this package.
FETCHER = """\
[package]
name = "fetch"
edition = "2021"
[lib]
path = "lib.rs"
[dependencies]
{crate} = "={version}"
[workspace]
"""

Word = str | Path


def run(*command: Word, cwd: Path) -> subprocess.CompletedProcess[bytes]:
    """Runs a command, and ends the benchmark if it fails."""
    try:
        done = subprocess.run(command, cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    except FileNotFoundError:
        sys.exit(f"{command[0]} is not installed")
    if done.returncode:
        sys.exit(f"{command[0]} failed with status {done.returncode}:\n{done.stderr.decode(errors='replace')[-2000:]}")
    return done


def unpack(crate: str, version: str, folder: Path) -> None:
    """Puts the source of a crate from the registry into a folder."""
    fetch = folder.with_name("fetch")
    fetch.mkdir(exist_ok=True)
    (fetch / "Cargo.toml").write_text(FETCHER.format(crate=crate, version=version))
    (fetch / "lib.rs").touch()
    run("cargo", "vendor", cwd=fetch)
    shutil.copytree(fetch / "vendor" / crate, folder, dirs_exist_ok=True)
    shutil.rmtree(fetch)


class Program(ABC):
    """A program that can be linked again. Both workloads write their result to standard output."""

    name: str
    training: tuple[str, ...]
    """The arguments of the run that is profiled."""
    judging: tuple[str, ...]
    """The arguments of the run that is measured."""

    @property
    def folder(self) -> Path:
        return CACHE / self.name

    def run(self, *command: Word) -> subprocess.CompletedProcess[bytes]:
        return run(*command, cwd=self.folder)

    @abstractmethod
    def prepare(self) -> None:
        """Puts what `link` and the workloads need into the folder."""

    @abstractmethod
    def link(self, name: str, *flags: str) -> None:
        """Links `name` in the folder with lld, and with these flags for the compiler driver."""

    def rebuild(self, name: str, *flags: str) -> None:
        """Compiles the source again with these flags for clang, and links `name`."""
        sys.exit(f"{name} compiles with clang {' '.join(flags)}, and {self.name} is not built from C source")
