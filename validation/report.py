"""What every script shares: options, verdicts and plots."""

import argparse
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

from matplotlib.figure import Figure


@dataclass
class Report:
    small: bool
    out: Path
    data: Path | None
    claims: int = 0
    failures: int = 0

    def run(self, name: str, check: Callable[["Report"], None]) -> None:
        """A script that tests no claim fails, because silence is no all-clear."""
        before = self.claims
        check(self)
        if self.claims == before:
            self.fail_empty(name)

    def fail_empty(self, name: str) -> None:
        remedy = "" if self.data else "; if it needs real data, pass --data (see docs/data.md)"
        print(f"  FAILS: {name} checked nothing{remedy}", flush=True)
        self.failures += 1

    def finish(self) -> NoReturn:
        print(f"\n{self.claims} claims, {self.failures} failures. Any plots are in {self.out}.")
        raise SystemExit(int(self.failures > 0))

    def claim(self, text: str, holds: Any) -> None:
        print(f"  {'holds' if holds else 'FAILS'}: {text}", flush=True)
        self.claims += 1
        self.failures += not holds

    def control(self, text: str, holds: Any) -> None:
        """A false statement, put to the same test. If it passes, the test shows nothing."""
        print(
            f"  control {'PASSES, WRONGLY' if holds else 'fails, as it must'}: {text}", flush=True
        )
        self.failures += bool(holds)

    def table(self, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
        print(f"| {' | '.join(header)} |\n|{'---|' * len(header)}")
        for row in rows:
            cells = (f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in row)
            print(f"| {' | '.join(cells)} |", flush=True)

    def lines(self, name: str, curves: dict[str, tuple[Any, Any]], **labels: Any) -> None:
        """Plot labelled curves on one pair of axes. Controls are dashed."""
        figure = Figure(figsize=(5.5, 3.6), layout="constrained")
        axes = figure.subplots()
        for label, (x, y) in curves.items():
            axes.plot(
                x, y, "x--" if label.startswith("control") else "o-", label=label, markersize=4
            )
        axes.set(**labels)
        axes.legend(fontsize=8)
        self.save(figure, name)

    def save(self, figure: Figure, name: str) -> None:
        self.out.mkdir(parents=True, exist_ok=True)
        figure.savefig(self.out / f"{name}.png", dpi=100)


def add_options(parser: argparse.ArgumentParser) -> argparse.ArgumentParser:
    parser.add_argument("--small", action="store_true", help="smaller problems and fewer seeds")
    parser.add_argument("--out", type=Path, default=Path("build/validation"), help="for the plots")
    parser.add_argument("--data", type=Path, help="the folder of real data sets (docs/data.md)")
    return parser


def run_alone(check: Callable[[Report], None]) -> None:
    report = Report(**vars(add_options(argparse.ArgumentParser()).parse_args()))
    report.run("this script", check)
    report.finish()
