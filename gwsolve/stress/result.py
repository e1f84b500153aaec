"""The result of a stress test."""

from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any

from gwsolve.stress.findings import Findings
from gwsolve.stress.report.wording import Wording


@dataclass(frozen=True, eq=False, repr=False)
class StressTest(Findings):
    """The result of `stress_test` and `audit`. The headline is ``risk()``, with ``interval()``.

    Attributes
    ----------
    regions
        Worst first. Empty where no part of the data is reliably worse than the rest.
    curves
        A `RiskCurve` for each kind of shift. ``"features"`` is the headline's, ``"geometric"``
        moves weight only between similar rows, and ``"groups"`` only between groups; these are
        measured on held-out losses. ``"kl"`` and ``"cvar"`` are ceilings that may pick single rows.
    weights, rows
        The headline's shift at half the effective sample size, and the positions of the rows
        that count. Where no rise is confirmed, the weights are the rows' own.
    changes
        The shares of the rows, before and after that shift, for the columns that move most.
    groups
        A data frame with each group's ``count``, ``share`` and ``mean_loss``, and that mean's
        95% interval from ``low`` to ``high``, worst first; or ``None``.
    losses, frame
        The losses and the table, for all rows.
    notes
        What was assumed or left out on the way.
    """

    @property
    def finding(self) -> str:
        """The result in one sentence."""
        return Wording(self).finding

    @property
    def outlook(self) -> str:
        """How sure that is, and what shift it speaks of."""
        return Wording(self).outlook

    def to_dict(self) -> dict[str, Any]:
        """Plain values, ready for JSON. The masks and the weights are left out."""
        fields = ("description", "share", "mean_loss", "shifted_share", "cause")
        lists = ("interval", "columns", "typical_rows", "words")
        summary = {
            "finding": self.finding,
            "verdict": self.verdict,
            "n_samples": self.losses.size,
            "loss_name": self.loss_name,
            "mean_loss": self.mean_loss,
            "risk": self.risk(),
            "interval": list(self.interval()),
            "regions": [
                {name: getattr(region, name) for name in fields}
                | {name: list(getattr(region, name)) for name in lists}
                for region in self.regions
            ],
            "changes": [change._asdict() for change in self.changes],
            "curves": {
                name: {"ess": curve.ess.tolist(), "risk": curve.risk.tolist()}
                for name, curve in self.curves.items()
            },
            "notes": list(self.notes),
        }
        if self.means:
            summary["baseline_loss"], summary["model_loss"] = self.means
        if self.groups is not None:
            named = self.groups.assign(group=self.groups["group"].map(Wording.group))
            summary["groups"] = named.to_dict("records")
        return summary

    def plot(self) -> Any:
        """A Matplotlib figure of the headline's curve, and of what its shift changes."""
        from gwsolve.stress.report.plots import summary_figure

        return summary_figure(self)

    def to_html(self, path: str | Path | None = None, *, title: str = "Stress test") -> str:
        """One self-contained page, which is also written to ``path`` if that is given."""
        from gwsolve.stress.report.page import render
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
        return Wording(self).summary
