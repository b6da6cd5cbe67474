"""Runs limbic and its peers on the same problems, and prints the ratios as a Markdown table.

The exit status is 1 if any answers disagree. A ratio under its target is marked, but is no failure, since it depends
on the machine.
"""

import argparse
import os
import platform
import sys
from importlib.metadata import version
from pathlib import Path

import growth
import inference
import kernels
import montecarlo
import package
from timing import Row, quantity

SECTIONS = {
    "montecarlo": montecarlo.rows,
    "riccati": kernels.riccati,
    "least-squares": kernels.least_squares,
    "cost-fit": inference.cost_fit,
    "long-log": inference.long_log,
    "expressions": inference.expression_items,
    "messages": kernels.messages,
    "python": package.rows,
}


def line(row: Row) -> str:
    ratio = row.other / row.limbic
    target = f"{row.target:g}×" + ("" if ratio >= row.target else " **missed**")
    check = row.check + ("" if row.agrees else " **disagree**")
    amounts = [quantity(value, row.unit) for value in (row.limbic, row.other)]
    cells = [row.work, row.peer, *amounts, f"{ratio:,.{0 if ratio >= 20 else 1 if ratio >= 3 else 2}f}×", target, check]
    return f"| {' | '.join(cells)} |"


def machine() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    processor = next((text.split(":")[1].strip() for text in lines if "model name" in text), platform.processor())
    peers = Path(__file__).with_name("requirements.txt").read_text().split()
    versions = ", ".join(f"{name} {version(name)}" for name in peers)
    return f"{processor}, {os.cpu_count()} cores; Python {platform.python_version()}, {versions}."


def main() -> int:
    parser = argparse.ArgumentParser(prog="compare/run", description=__doc__)
    names = [*SECTIONS, "growth"]
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"any of {', '.join(names)}; default: all")
    chosen = parser.parse_args().sections or names
    if unknown := set(chosen) - set(names):
        parser.error(f"no section {', '.join(unknown)}; choose from {', '.join(names)}")
    races, agreed = [SECTIONS[name] for name in chosen if name in SECTIONS], True
    if races:
        print("| Work | Peer | limbic | Peer's | Ratio | Target | Answers |\n|---|---|--:|--:|--:|--:|---|")
    for race in races:
        for row in race():
            print(line(row), flush=True)
            agreed &= row.agrees
    if "growth" in chosen:
        print("", *growth.table(), sep="\n")
    print(f"\n{machine()}")
    return 0 if agreed else 1


if __name__ == "__main__":
    sys.exit(main())
