"""What a stress test found, as plain figures. `report` puts them into words and pictures."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from gwsolve.arguments.arrays import Floats, require_choice, require_number
from gwsolve.curves import RiskCurve
from gwsolve.stress.regions import Region

#: The shift that the weights and the summary speak of.
REPORTED_ESS = 0.5
#: With fewer rows than this, the 35% that confirm a region could not show one of ordinary size.
FEWEST_ROWS = 200
#: A test that cannot rule out a rise of this share of a typical loss has cleared nothing.
_BLUNT = 0.5

#: A plain loss; one model's less another's; or a signed error, which is bad in both directions.
Kind = Literal["loss", "difference", "bias"]


class Band(NamedTuple):
    """A curve's 95% interval at each of its points."""

    low: Floats
    high: Floats


class Change(NamedTuple):
    """The share of the rows that meet a condition, before and after the headline's shift."""

    column: str
    label: str
    before: float
    after: float


@dataclass(frozen=True, eq=False, repr=False)
class Findings:
    regions: list[Region]
    curves: dict[str, RiskCurve]
    weights: Floats
    rows: np.ndarray
    losses: Floats
    frame: pd.DataFrame
    loss_name: str
    #: The weights of `rows` before any shift.
    base: Floats
    bands: dict[str, Band]
    changes: list[Change]
    groups: pd.DataFrame | None = None
    kind: Kind = "loss"
    #: Whether the loss reads as a percentage.
    is_rate: bool = False
    #: What the counted rows are called.
    counted: str = "rows"
    #: With a baseline: its mean loss and the model's.
    means: tuple[float, float] | None = None
    #: Targets, predictions and texts, to show beside the rows.
    outcomes: pd.DataFrame | None = None
    notes: tuple[str, ...] = ()

    @property
    def mean_loss(self) -> float:
        """The weighted mean over the counted rows."""
        return float(self.curves["features"].risk[0])

    def risk(self, curve: str = "features", ess: float = REPORTED_ESS) -> float:
        """The loss under a curve's shift at that effective sample size; past its end, the last."""
        require_choice(curve, "curve", tuple(self.curves))
        return self._read(curve, ess, self.curves[curve].risk)

    def interval(self, curve: str = "features", ess: float = REPORTED_ESS) -> tuple[float, float]:
        """The 95% interval of `risk`. The ceilings, ``"kl"`` and ``"cvar"``, have none."""
        require_choice(curve, "curve", tuple(self.bands))
        low, high = self.bands[curve]
        return self._read(curve, ess, low), self._read(curve, ess, high)

    def _read(self, curve: str, ess: float, values: Floats) -> float:
        require_number(ess, "ess", "(0, 1]")
        # A small shift raises the risk in proportion to the root of χ².
        falling = np.minimum.accumulate(self.curves[curve].ess)
        return float(np.interp(np.sqrt(1 / ess - 1), np.sqrt(np.abs(1 / falling - 1)), values))

    @property
    def verdict(self) -> Literal["rise", "clear", "too few rows"]:
        """``"rise"`` if a harmful shift or a region is confirmed; else whether that means much."""
        if self.regions or self.risk() != self.mean_loss:
            return "rise"
        low, high = self.interval()
        doubt = max(high - self.mean_loss, self.mean_loss - low)
        typical = float(self.base @ np.abs(self.losses[self.rows]))
        # Two models that seldom differ are compared on the scale of their own losses.
        typical = max(typical, *self.means) if self.means else typical
        is_sharp = doubt <= _BLUNT * typical or not typical
        return (
            "clear"
            if is_sharp and 1 / (self.base @ self.base) > FEWEST_ROWS - 1
            else "too few rows"
        )

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state if "bands" in state else _from_format_1(state))


def _from_format_1(state: dict[str, Any]) -> dict[str, Any]:
    """0.1.0 had no held-out headline, so its own stands in, without an interval."""
    curve, size = state["curves"]["geometric"], state["rows"].size
    unknown = np.full(curve.risk.size, np.nan)
    return state | {
        "curves": {"features": curve} | state["curves"],
        "base": np.full(size, 1 / size),
        "bands": {"features": Band(unknown, unknown)},
        "changes": [],
        "notes": (
            "Stored by gwsolve 0.1.0, whose figure was not measured on held-out rows. "
            "For one that is, run stress_test(result.losses, result.frame).",
        ),
    }
