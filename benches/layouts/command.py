"""The command line that the layout benchmarks share."""

import argparse
import sys

from .judge import METRICS, judge
from .program import Program
from .recipes import PLAIN, RECIPES

NOTES = """The plain link and its profiles are kept under $REGRIND_BENCH, or ~/.cache/regrind-bench.
$REGRIND names the regrind to use; without it, a release build is made."""


def main(program: Program) -> None:
    parser = argparse.ArgumentParser(f"python3 -m benches.{program.name}", description=program.__doc__, epilog=NOTES)
    parser.add_argument("layouts", nargs="*", default=["cdsort", "order"], help=f"any of {', '.join(RECIPES)}")
    parser.add_argument("-m", "--metrics", default="itlb,l1i,resident,time", help=f"any of {','.join(METRICS)}")
    parser.add_argument("--reuse", action="store_true", help="do not link again what is already in the folder")
    parser.add_argument("--trained", action="store_true", help="measure on the input that was profiled")
    args = parser.parse_args()
    if args.trained:
        program.judging = program.training
    layouts = [name for name in dict.fromkeys(args.layouts) if name != PLAIN]
    metrics = args.metrics.split(",")
    missing = [name for name in layouts if not (args.reuse and (program.folder / name).exists())]
    if unknown := (set(missing) - set(RECIPES)) | (set(metrics) - set(METRICS)):
        parser.error(f"no such layout or metric: {', '.join(sorted(unknown))}")

    program.folder.mkdir(parents=True, exist_ok=True)
    if not (program.folder / PLAIN).exists():
        print(f"building {program.name} in {program.folder}", file=sys.stderr)
        program.prepare()
        program.link(PLAIN, "-Wl,--emit-relocs", f"-Wl,-Map={program.folder / PLAIN}.map")
    for name in missing:
        print(f"linking {name}", file=sys.stderr)
        RECIPES[name](program, name)

    print("measuring", file=sys.stderr)
    rows = judge(program, [PLAIN, *layouts], metrics)
    print("| layout |", " | ".join(rows[PLAIN]), "|")
    print("|---" * (1 + len(rows[PLAIN])) + "|")
    for name, row in rows.items():
        print(f"| {name} |", " | ".join(f"{figure:,}" for figure in row.values()), "|")
