"""Measures how true a flamegraph is: python3 -m benches.stacks REGRIND WHOLE_STACKS PROFILE...

WHOLE_STACKS is a recording of the same run with `record --for stacks`. For each PROFILE this prints the share of the
cost that lies on exactly the right stack, and how far the widest functions are from their inclusive cost.
"""

import json
import subprocess
import sys
from collections import Counter

# The widths are judged for the functions that have at least this share of the total.
VISIBLE = 0.01


def output(regrind: str, *arguments: str) -> str:
    return subprocess.run([regrind, *arguments], capture_output=True, text=True, errors="replace", check=True).stdout


def stacks(regrind: str, profile: str) -> Counter[str]:
    costs: Counter[str] = Counter()
    for line in output(regrind, "flame", profile, "--format", "folded", "--no-inline-frames").splitlines():
        stack, cost = line.rsplit(" ", 1)
        costs[stack] += int(cost)
    return costs


def worst_width(regrind: str, profile: str, costs: Counter[str]) -> tuple[float, str]:
    report = json.loads(output(regrind, "report", profile, "--format", "json"))
    namesakes = Counter(row["name"] for row in report["functions"])
    exact = (row for row in report["functions"] if not row["estimated"] and namesakes[row["name"]] == 1)
    wanted = {row["name"]: row["inclusive"] for row in exact if row["inclusive"] >= VISIBLE * report["total"]}
    widths: Counter[str] = Counter()
    for stack, cost in costs.items():
        for name in wanted.keys() & stack.split(";"):
            widths[name] += cost
    return max((abs(widths[name] - cost) / report["total"], name) for name, cost in wanted.items() if name in widths)


def main(regrind: str, whole: str, *profiles: str) -> None:
    truth = stacks(regrind, whole)
    for profile in profiles:
        costs = stacks(regrind, profile)
        right = (costs & truth).total() / max(costs.total(), truth.total())
        error, name = worst_width(regrind, profile, costs)
        certain = json.loads(output(regrind, "hot-path", profile, "--format", "json", "--no-inline-frames"))
        print(
            f"{profile}: {right:.1%} on the right stack, {certain['certain_percent']:.1f}% certain,",
            f"{len(costs)} stacks, widths within {error:.2%} ({name[:40]})",
        )


if __name__ == "__main__":
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    main(*sys.argv[1:])
