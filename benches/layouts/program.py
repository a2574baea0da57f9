"""What a benchmark has to say about its program."""

import os
import subprocess
import sys
from abc import ABC, abstractmethod
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
CACHE = Path(os.environ.get("REGRIND_BENCH") or Path.home() / ".cache" / "regrind-bench")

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
