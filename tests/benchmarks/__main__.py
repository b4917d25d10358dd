"""Print the benchmarks as Markdown tables: `python -m tests.benchmarks [NAME...]`.

A name is a `bench_*.py` file's, such as `width`, or one of its functions, such as `width.holm`.
"""

import importlib
import sys
import tempfile
from pathlib import Path


def describe(timing):
    if timing is None:
        return ""
    seconds = timing.seconds
    text = f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"
    return text if timing.megabytes is None else f"{text}, {timing.megabytes:,.0f} MB"


def table_line(row):
    ratio = "" if row.ratio is None else f"{row.ratio:,.{0 if row.ratio >= 20 else 1}f}×"
    targets = [f"{'≤' if row.growth else '≥'} {row.target:,g}×"] if row.target else []
    targets += [f"< {row.megabyte_limit:,.0f} MB"] if row.megabyte_limit else []
    target = ", ".join(targets) + ("" if row.met else " **missed**")
    cells = (row.work, describe(row.ours), row.other, describe(row.theirs), ratio, target)
    return f"| {' | '.join(cells)} |"


def main(names):
    found = sorted(
        path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*")
    )
    for name in names or found:
        file, _, part = name.partition(".")
        rows = getattr(importlib.import_module(f"tests.benchmarks.bench_{file}"), part or "rows")
        print(f"\n## {name}\n\n| Work | clustergate | Against | Its time | Ratio | Target |")
        print("|---|---|---|---|---|---|")
        with tempfile.TemporaryDirectory() as folder:
            for row in rows(Path(folder)):
                print(table_line(row), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
