"""Print the benchmark table, in Markdown."""

import argparse
from importlib import import_module

SECTIONS = (
    "core",
    "inputs",
    "rules",
    "batches",
    "geometry",
    "transport",
    "graphs",
    "training",
    "robust",
    "stress",
    "processes",
)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)} (default: all)")
    parser.add_argument("--large", type=int, default=10**6, help="the large size (default: 10⁶)")
    options = parser.parse_args()
    if unknown := set(options.sections) - set(SECTIONS):
        parser.error(f"there is no section {unknown.pop()!r}")
    for name in options.sections or SECTIONS:
        section = import_module(f"benchmarks.{name}")
        print(f"\n## {section.__doc__.rstrip('.')}\n")
        print("| Case | n | Time | Ratio |\n|---|--:|--:|---|")
        for row in section.rows(options.large):
            print(row, flush=True)


if __name__ == "__main__":
    main()
