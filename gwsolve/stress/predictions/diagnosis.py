"""Whether the model is off in a region, or the rows there are just noisy.

It is off if a small second model, cross-fitted inside the region, can predict its errors.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.decomposition import TruncatedSVD

from gwsolve.arguments.arrays import Floats
from gwsolve.expected import CodedTable, Folds, capped
from gwsolve.expected.boosting import boosted, quick
from gwsolve.stress.predictions.outcomes import Choices, Numbers, Outcomes
from gwsolve.stress.regions import Region
from gwsolve.stress.report.wording import percent, plain_number

_ROWS, _FOLDS, _DIRECTIONS = 4000, 3, 16
#: The 1% level, widened because the folds train on each other.
_CLEARLY = 2.8
#: The share of the region's errors that a correction must remove to be worth making.
_WORTHWHILE = 0.05
#: A region has few classes that matter, and each costs a fit.
_CLASSES = 3

#: Cross-fitted predictions of some values, given the model's own output as a further feature.
Learn = Callable[[Floats, Floats], Floats]


def diagnosed(region: Region, outcomes: Outcomes, features: Any, base: Floats) -> Region:
    """``features`` is a frame, a matrix or ``None``. Rows of every class count."""
    rng = np.random.default_rng(0)
    rows = np.sort(rng.permutation(np.flatnonzero(region.mask & (base > 0)))[:_ROWS])
    weights, folds = base[rows] / base[rows].sum(), Folds.deal(rows.size, rng, _FOLDS)
    frame = _frame(features, rows)

    def learn(values: Floats, output: Floats) -> Floats:
        table = CodedTable.of(pd.concat([frame, pd.Series(output)], axis=1))
        return boosted(values, weights, table, folds, quick(20))

    if isinstance(outcomes, Numbers):
        how = _of_numbers(outcomes, rows, weights, learn)
    elif outcomes.has_probabilities:
        how = _of_probabilities(outcomes, rows, weights, learn)
    else:
        how = _of_labels(outcomes, rows, weights, learn)
    if how is None:
        text = "The rows are noisy here: we found no pattern in the errors for retraining to mend."
        return replace(region, cause="noisy", explanation=text)
    return replace(region, cause="off", explanation=f"The model is off here: {how}.")


def _frame(features: Any, rows: np.ndarray) -> pd.DataFrame:
    if isinstance(features, pd.DataFrame):
        return features.iloc[rows].reset_index(drop=True)
    if features is None:
        return pd.DataFrame(index=range(rows.size))
    points = features[rows]
    if sparse.issparse(points):
        points = points[:, np.unique(points.indices)]
    if points.shape[1] > _DIRECTIONS:
        points = TruncatedSVD(min(_DIRECTIONS, rows.size - 1), random_state=0).fit_transform(points)
    return pd.DataFrame(points.toarray() if sparse.issparse(points) else points)


_PATTERN = "its errors follow a pattern that retraining could mend"


def _of_numbers(outcomes: Numbers, rows: np.ndarray, weights: Floats, learn: Learn) -> str | None:
    errors = outcomes.predicted[rows] - outcomes.actual[rows]
    tame = capped(errors) / (np.abs(errors).max() or 1.0)
    if _explains(np.ones(rows.size), tame, weights):
        mean = float(weights @ errors)
        side = "high" if mean > 0 else "low"
        return f"its predictions are {plain_number(abs(mean))} too {side} on average"
    return _PATTERN if _explains(learn(tame, outcomes.predicted[rows]), tame, weights) else None


def _of_probabilities(
    outcomes: Choices, rows: np.ndarray, weights: Floats, learn: Learn
) -> str | None:
    assert outcomes.scores is not None
    count = len(outcomes.classes.labels)
    said, seen = outcomes.scores[rows, :count], outcomes.actual[rows, None] == np.arange(count)
    errors = seen - said
    worst = (
        [outcomes.positive or 0] if count == 2 else np.argsort(-(weights @ errors**2))[:_CLASSES]
    )
    for code in worst:
        if _explains(np.ones(rows.size), errors[:, code], weights):
            expected, actual = (
                percent(float(weights @ shares[:, code])) for shares in (said, seen)
            )
            label = outcomes.classes.labels[code]
            return f"it expects {expected} of these rows to be “{label}”, but {actual} are"
    fits = ((learn(errors[:, code], said[:, code]), errors[:, code]) for code in worst)
    return _PATTERN if any(_explains(*pair, weights) for pair in fits) else None


def _of_labels(outcomes: Choices, rows: np.ndarray, weights: Floats, learn: Learn) -> str | None:
    """Without probabilities, it is off only where another answer would be right more often."""
    actual, chosen = outcomes.actual[rows], outcomes.chosen[rows]
    missed = np.bincount(actual, weights * (actual != chosen))
    for code in np.argsort(-missed)[: min(_CLASSES, np.count_nonzero(missed))]:
        gains = 1.0 * (actual == code) - (actual == chosen)
        made = weights * gains * (learn(gains, 1.0 * (chosen == code)) > 0)
        if made.sum() > max(_CLEARLY * np.linalg.norm(made), _WORTHWHILE * missed.sum()):
            label, share = outcomes.classes.labels[code], percent(made.sum() / missed.sum())
            return f"answering “{label}” for more of these rows would mend {share} of its errors"
    return None


def _explains(guesses: Floats, errors: Floats, weights: Floats) -> bool:
    """Whether a multiple of ``guesses`` removes a clear and worthwhile share of the squares."""
    terms = weights * guesses * errors
    overlap = abs(terms.sum()) if np.ptp(guesses) == 0 else terms.sum()
    removable = overlap**2 > _WORTHWHILE * (weights @ guesses**2) * (weights @ errors**2)
    return bool(removable and overlap > _CLEARLY * np.linalg.norm(terms))
