"""What a stress test found."""

from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gwsolve.arguments.arrays import Floats
from gwsolve.curves import RiskCurve
from gwsolve.stress.regions import Region

#: The shift that the weights and the summary speak of.
REPORTED_ESS = 0.5


def figure(value: float) -> str:
    """Three significant digits, or a whole number with separators."""
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:.3g}"


@dataclass(frozen=True, eq=False, repr=False)
class StressTest:
    """The result of `stress_test`.

    Attributes
    ----------
    regions
        Worst first. Empty where no part of the data is reliably worse than the rest.
    curves
        A `RiskCurve` for each of ``"geometric"``, ``"shuffled"``, ``"kl"`` and ``"cvar"``.
    weights, rows
        The geometric worst case at half the effective sample size, and the positions of its rows:
        all of them, or a sample of a large table.
    """

    regions: list[Region]
    curves: dict[str, RiskCurve]
    weights: Floats
    rows: np.ndarray
    losses: Floats
    frame: pd.DataFrame
    loss_name: str

    @property
    def mean_loss(self) -> float:
        return float(self.losses.mean())

    def risk(self, curve: str = "geometric", ess: float = REPORTED_ESS) -> float:
        """Read off a curve. Beyond its end, the last value."""
        points = self.curves[curve]
        falling = np.minimum.accumulate(points.ess)
        return float(np.interp(np.sqrt(1 / ess - 1), np.sqrt(np.abs(1 / falling - 1)), points.risk))

    @property
    def finding(self) -> str:
        """The result in one sentence."""
        overall = figure(self.mean_loss)
        if not self.regions:
            return (
                "No part of the data is reliably worse than the rest; "
                f"the mean {self.loss_name} is {overall}."
            )
        worst = self.regions[0]
        return (
            f"Where {worst.description} ({worst.share:.1%} of rows), the mean {self.loss_name} "
            f"is {figure(worst.mean_loss)}, against {overall} overall."
        )

    @property
    def outlook(self) -> str:
        return (
            f"A shift between similar rows that leaves {REPORTED_ESS:.0%} of the effective sample "
            f"size could raise the mean from {figure(self.mean_loss)} to {figure(self.risk())}; "
            f"with the losses shuffled it reaches {figure(self.risk('shuffled'))}."
        )

    def to_dict(self) -> dict[str, Any]:
        """Plain values, ready for JSON. The masks are left out."""
        fields = ("description", "share", "mean_loss", "shifted_share")
        return {
            "finding": self.finding,
            "n_samples": self.losses.size,
            "loss_name": self.loss_name,
            "mean_loss": self.mean_loss,
            "risk": self.risk(),
            "regions": [
                {name: getattr(region, name) for name in fields}
                | {"interval": list(region.interval), "columns": list(region.columns)}
                for region in self.regions
            ],
            "curves": {
                name: {"ess": curve.ess.tolist(), "risk": curve.risk.tolist()}
                for name, curve in self.curves.items()
            },
        }

    def plot(self) -> Any:
        """A Matplotlib figure with the curves and the map."""
        import matplotlib.pyplot as plt

        from gwsolve.stress import plots

        both, (left, right) = plt.subplots(1, 2, figsize=(11, 4), layout="constrained")
        plots.draw_curves(self, left)
        plots.draw_map(self, right)
        return both

    def to_html(self, path: str | Path | None = None, *, title: str = "Stress test") -> str:
        """One self-contained page, which is also written to ``path`` if that is given."""
        from gwsolve.stress.page import render
        from gwsolve.tables.writer import replacing

        page = render(self, title)
        if path is not None:
            with replacing(path) as scratch:
                scratch.write_text(page, encoding="utf-8")
        return page

    def _repr_html_(self) -> str:
        return (
            f'<iframe sandbox srcdoc="{escape(self.to_html())}" width="100%" height="900"></iframe>'
        )

    def __repr__(self) -> str:
        lines = [self.finding, self.outlook]
        for number, region in enumerate(self.regions, 1):
            low, high = map(figure, region.interval)
            lines.append(
                f"  {number}. {region.description}: {region.share:.1%} of rows, "
                f"mean {figure(region.mean_loss)} ({low} to {high})"
            )
        return "\n".join(lines)
