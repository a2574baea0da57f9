"""Layouts of a large C++ program."""

import re
import shutil
import sys
from pathlib import Path

from benches.layouts.command import main
from benches.layouts.program import Program

HERE = Path(__file__).resolve().parent
PACKAGES = (
    "clang-19 lld-19 llvm-19-dev libclang-19-dev libpolly-19-dev libzstd-dev zlib1g-dev libncurses-dev valgrind time"
)
CC1 = (
    *("-triple", "x86_64-pc-linux-gnu", "-emit-obj", "-O2", "-std=c++17", "-fcxx-exceptions", "-fexceptions"),
    *("-fgnuc-version=4.2.1", "-w", "-disable-free", "-o", "-"),
)


class Clang(Program):
    """clang 19, linked from Debian's static libraries: profiled on train.cpp, measured on unseen.cpp."""

    name = "clang"
    training = (*CC1, "train.ii")
    judging = (*CC1, "unseen.ii")

    def config(self, *flags: str) -> list[str]:
        return self.run("llvm-config-19", *flags).stdout.decode().split()

    def prepare(self) -> None:
        lib = Path(self.config("--libdir")[0]) if shutil.which("llvm-config-19") else None
        if not lib or not (lib / "libclangFrontend.a").exists():
            sys.exit(f"this benchmark needs: apt-get install {PACKAGES}")
        flags = ["-O2", "-ffunction-sections", "-fno-rtti", *self.config("--cxxflags")]
        self.run("clang++-19", *flags, "-c", HERE / "cc1.cpp")
        for workload in "train", "unseen":
            self.run("clang++-19", "-std=c++17", "-E", HERE / f"{workload}.cpp", "-o", f"{workload}.ii")
        clang = [str(a) for a in sorted(lib.glob("libclang[A-Z]*.a")) if not re.search("Tidy|Doc|Include", a.name)]
        archives = ["-Wl,--start-group", *clang, *self.config("--link-static", "--libs"), "-Wl,--end-group"]
        # Z3 and libxml2 are never called here; leaving them unresolved keeps them out of the figures.
        libraries = [f"-L{lib}", "-lz", "-lzstd", "-ltinfo", "-Wl,--unresolved-symbols=ignore-all"]
        words = ["cc1.o", *archives, *libraries, "-no-pie", "-Wl,--gc-sections,--as-needed"]
        (self.folder / "link.rsp").write_text("\n".join(words) + "\n")

    def link(self, name: str, *flags: str) -> None:
        self.run("clang++-19", "-fuse-ld=lld", "@link.rsp", *flags, "-o", name)


main(Clang())
