"""Layouts of a published Rust program, linked through cargo."""

import shutil

from benches.layouts.command import main
from benches.layouts.program import Program, run, unpack

# One thread and a fixed order, so that runs repeat.
SEARCH = ("--no-config", "--no-ignore-parent", "--sort=path", "--line-number", "--smart-case", "--context=1")


def corpus(*crates: str) -> list[str]:
    return [f"corpus/{crate}" for crate in crates]


class Ripgrep(Program):
    """ripgrep from crates.io, searching its own dependencies: other patterns and files are measured than profiled."""

    name = "ripgrep"
    training = (
        *SEARCH,
        *("--type=rust", "-e", r"fn \w+_(mut|ref)\b", "-e", r"unsafe\s+\{", "-e", r"\d{3,}"),
        *corpus("regex-automata", "aho-corasick", "serde_json", "ignore", "bstr"),
    )
    judging = (
        *SEARCH,
        *("--glob=!*.md", "-e", r"impl<[^>]+> \w+ for", "-e", r"(todo|error|panic)\b", "-e", r"0x[0-9a-f]{2,}"),
        *corpus("regex-syntax", "libc", "syn", "memchr", "encoding_rs", "serde"),
    )

    def prepare(self) -> None:
        source = self.folder / "source"
        unpack("ripgrep", "14.1.1", source)
        # The crate's lock file fixes the corpus.
        run("cargo", "vendor", "--locked", self.folder / "corpus", cwd=source)

    def link(self, name: str, *flags: str) -> None:
        source = self.folder / "source"
        # Cargo does not notice that an order file has changed.
        (source / "crates" / "core" / "main.rs").touch()
        build = ["--locked", "--release", "--config=profile.release.debug=false", "--target-dir=target", "--bin=rg"]
        run("cargo", "rustc", *build, "--", *(f"-Clink-arg={flag}" for flag in ("-fuse-ld=lld", *flags)), cwd=source)
        shutil.copy(source / "target" / "release" / "rg", self.folder / name)


main(Ripgrep())
