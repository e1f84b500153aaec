"""The result of a batch."""

import operator
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, overload

import numpy as np

from gwsolve.arguments.arrays import Floats
from gwsolve.reweighting import Reweighting
from gwsolve.rules.base import Rule

_NUMBERS = ("risk", "objective", "divergence", "penalty", "ess", "error", "threshold")
_OPTIONAL = ("divergence", "penalty", "threshold")


class Reweightings(Sequence[Reweighting]):
    """The result of `reweight_many`: a sequence of `Reweighting`, and each field as one array.

    A row's result is made when it is first read, and shares its weights with ``weights``.

    Attributes
    ----------
    weights
        Shaped as the losses.
    risk, objective, ess, error
        One value a row.
    divergence, penalty, threshold
        Likewise, or ``None`` where the rule has none.
    bounds
        ``None``, as in each row: `reweight` proves them.
    """

    weights: Floats
    risk: Floats
    objective: Floats
    divergence: Floats | None
    penalty: Floats | None
    ess: Floats
    error: Floats
    threshold: Floats | None
    bounds = None

    def __init__(
        self,
        columns: dict[str, Any],
        strengths: tuple[Rule, str, Floats] | None = None,
        made: dict[int, Reweighting] | None = None,
    ) -> None:
        vars(self).update(columns)
        # Rows that are not yet made take this rule, with their value for the named strength.
        self._strengths, self._made = strengths, made or {}

    @classmethod
    def of(cls, results: list[Reweighting], size: int) -> "Reweightings":
        """From results on ``size`` samples each."""
        weights = np.empty((len(results), size))
        for row, result in enumerate(results):
            # One at a time, so that the weights are never all held twice.
            weights[row] = result.weights
            results[row] = replace(result, weights=weights[row])
        columns: dict[str, Any] = {"weights": weights}
        for name in _NUMBERS:
            values = [getattr(result, name) for result in results]
            is_absent = name in _OPTIONAL and all(value is None for value in values)
            columns[name] = None if is_absent else np.array(values, float)
        return cls(columns, made=dict(enumerate(results)))

    @property
    def sample_weight(self) -> Floats:
        """``n·weights``, the scale that scikit-learn's regularisers expect."""
        return self.weights.shape[1] * self.weights

    @property
    def rule(self) -> np.ndarray:
        """Each row's rule, with ``ess`` replaced by the strength that was found. It makes them."""
        return np.fromiter((result.rule for result in self), object, len(self))

    def __len__(self) -> int:
        return len(self.weights)

    @overload
    def __getitem__(self, index: int) -> Reweighting: ...
    @overload
    def __getitem__(self, index: slice) -> "Reweightings": ...
    def __getitem__(self, index: int | slice) -> "Reweighting | Reweightings":
        if isinstance(index, slice):
            return self._part(index)
        if not -len(self) <= operator.index(index) < len(self):
            raise IndexError(f"there is no row {index} in a batch of {len(self)}")
        row = operator.index(index) % len(self)
        if row not in self._made:
            self._made[row] = self._make(row)
        return self._made[row]

    def __add__(self, other: Iterable[Reweighting]) -> list[Reweighting]:
        return [*self, *other]

    def __radd__(self, other: Iterable[Reweighting]) -> list[Reweighting]:
        return [*other, *self]

    def __repr__(self) -> str:
        count, size = self.weights.shape
        return f"<Reweightings: {count} rows of {size} samples>"

    def _at(self, index: int | slice) -> dict[str, Any]:
        columns = {name: getattr(self, name) for name in ("weights", *_NUMBERS)}
        return {name: None if c is None else c[index] for name, c in columns.items()}

    def _make(self, row: int) -> Reweighting:
        assert self._strengths is not None
        rule, name, values = self._strengths
        fields = {k: v.item() if isinstance(v, np.generic) else v for k, v in self._at(row).items()}
        return Reweighting(**fields, rule=rule.with_params(**{name: float(values[row])}))

    def _part(self, index: slice) -> "Reweightings":
        rows = range(len(self))[index]
        made = {rows.index(row): result for row, result in self._made.items() if row in rows}
        strengths = self._strengths and (*self._strengths[:2], self._strengths[2][index])
        return Reweightings(self._at(index), strengths, made)
