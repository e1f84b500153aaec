"""What training gained and paid."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gwsolve.arguments.arrays import Floats


@dataclass(frozen=True, repr=False)
class TrainingReport:
    """An estimator's ``report_``. Print it for the same in words.

    Attributes
    ----------
    metric
        ``"error rate"`` or ``"RMSE"``; for a classifier with an explicit rule, ``"log loss"``.
    worst_case
        What the worst case is, in words.
    mean_before, mean_after, worst_before, worst_after
        The metric on all rows and in the worst case, for the ordinary fit and for this one.
    is_held_out
        Whether each row was predicted by a model that was fitted without it. The same rows chose
        the weights, so the gain on new rows can be smaller.
    max_cost
        The limit on `cost` that applied; infinite if none did.
    kept_ordinary
        Whether the model is the ordinary fit.
    reason
        Why it is, or how the strength was chosen.
    validation
        The metric on the ``validation`` rows before and after, if any were given.
    """

    metric: str
    worst_case: str
    mean_before: float
    mean_after: float
    worst_before: float
    worst_after: float
    is_held_out: bool
    max_cost: float
    kept_ordinary: bool
    reason: str
    validation: tuple[float, float] | None = None

    @property
    def cost(self) -> float:
        """The rise in the mean: of the error rate or log loss, or as a share of the RMSE."""
        rise = self.mean_after - self.mean_before
        return rise / self.mean_before if self.metric == "RMSE" and self.mean_before else rise

    def __repr__(self) -> str:
        figures = [
            ("all rows", self.mean_before, self.mean_after),
            (self.worst_case, self.worst_before, self.worst_after),
            *([("the validation rows", *self.validation)] if self.validation else []),
        ]
        lines = [
            f"  {name}: {before:.4g}" + ("" if self.kept_ordinary else f" -> {after:.4g}")
            for name, before, after in figures
        ]
        verdict = "The ordinary fit was kept" if self.kept_ordinary else "The rows were reweighted"
        source = "Held-out" if self.is_held_out else "Training"
        return "\n".join([f"{verdict}: {self.reason}.", f"{source} {self.metric}", *lines])


@dataclass(frozen=True, eq=False)
class Trained:
    """``failure`` is why training stopped short of the optimum, with the remedy.

    ``warning`` is anything else that the user must be told.
    """

    model: Any
    weights: Floats
    n_iter: int
    report: TrainingReport
    gap: float = np.nan
    failure: str | None = None
    warning: str | None = None
