"""Targets beside one model's predictions: numbers, or classes with labels or probabilities."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from gwsolve.arguments.arrays import Floats, Indices, as_floats, as_vector, require_finite
from gwsolve.stress.predictions.classes import Classes
from gwsolve.tables.cells import is_numeric

#: Whole numbers can be classes only if there are this few, and most predictions are exact.
_FEW_VALUES, _MOSTLY = 100, 0.5
#: Mistakes among classes are about as far off as chance; ratings miss by less than this share.
_AS_FAR = 0.8
#: A count that is predicted to be at most 1 is above 1 in at most this share of the rows.
_ABOVE_ONE = 0.26
#: Fewer labels than this share of the predictions are the target's only by mistake.
_KNOWN = 0.9
#: Probabilities that were rounded to two places may miss 1 by this much for each class.
_ROUNDING = 0.005
#: Standard errors by which the data must speak against the usual reading of a probability.
_CLEARLY = 3.0


@dataclass(frozen=True, eq=False)
class Numbers:
    actual: Floats
    predicted: Floats


@dataclass(frozen=True, eq=False)
class Choices:
    """``chosen`` is each row's predicted class, or −1 for one that the target lacks.

    ``scores`` has a column a class, if the model gave any; those of further classes come last.
    """

    classes: Classes
    chosen: Indices
    scores: Floats | None
    positive: int | None
    note: str = ""

    @property
    def actual(self) -> Indices:
        return self.classes.codes

    @property
    def has_probabilities(self) -> bool:
        return self.scores is not None and bool(((self.scores >= 0) & (self.scores <= 1)).all())


Outcomes = Numbers | Choices


def as_column(values: Any) -> Any:
    """An array or a pandas object, with a single column as 1-D."""
    if hasattr(values, "detach"):
        values = as_floats(values, "prediction")
    elif hasattr(values, "to_pandas"):
        values = values.to_pandas()
    if not isinstance(values, pd.Series | pd.DataFrame):
        values = np.asarray(values)
    if values.ndim == 2 and values.shape[1] == 1:
        return values.iloc[:, 0] if isinstance(values, pd.DataFrame) else values[:, 0]
    return values


def holds_classes(y: Any, prediction: Any) -> bool:
    """Where the metric leaves it open. Ratings and counts are numbers; digits are classes."""
    if prediction.ndim == 2 or not is_numeric(y):
        return True
    actual = as_vector(y, "y")
    values = np.unique(actual)
    if not is_numeric(prediction):
        return values.size <= 2 or bool(Classes.of(y).find([*pd.unique(prediction)]).min() >= 0)
    predicted = as_vector(prediction, "prediction")
    is_probability, is_label = (
        ((predicted >= 0) & (predicted <= 1)).all(),
        np.isin(predicted, values),
    )
    if values.size <= 2:
        return bool(is_probability or is_label.all())
    if values.size > _FEW_VALUES or (values % 1).any():
        return False
    if is_probability and not is_label.all():
        return bool(np.mean(actual > 1) > _ABOVE_ONE)
    if not is_label.all() or np.mean(predicted == actual) < _MOSTLY:
        return False
    # The target's own rows in another order show how far off a blind mistake is.
    misses, blind = (
        np.abs(predicted - actual),
        np.abs(np.random.default_rng(0).permutation(actual) - actual),
    )
    return bool(misses.any() and misses[misses > 0].mean() >= _AS_FAR * blind[blind > 0].mean())


def as_numbers(y: Any, prediction: Any, name: str) -> Numbers:
    return Numbers(as_vector(y, "y"), as_vector(prediction, name, len(y)))


def as_choices(y: Any, prediction: Any, name: str, positive: Any) -> Choices:
    classes = Classes.of(y)
    is_binary = len(classes.labels) <= 2
    usual = classes.positive(positive) if is_binary or positive is not None else None
    if prediction.ndim == 2:
        scores = _by_class(classes, prediction, name)
        chosen = scores.argmax(axis=1)
        return Choices(classes, np.where(chosen < len(classes.labels), chosen, -1), scores, usual)
    guesses = Classes.of(prediction, name) if _may_be_labels(prediction, classes) else None
    if guesses:
        chosen = classes.find(guesses.labels)[guesses.codes]
        if np.mean(chosen >= 0) >= (1.0 if is_numeric(prediction) and is_binary else _KNOWN):
            return Choices(classes, chosen, None, usual)
        if not is_numeric(prediction) or not is_binary:
            odd = guesses.labels[guesses.codes[np.argmin(chosen)]]
            raise ValueError(
                f"{name} has {odd!r}, which is neither a probability nor one of the target's "
                f"labels ({classes.shown})"
            )
    if usual is None or len(classes.labels) != 2:
        raise ValueError(
            f"the target has {len(classes.labels)} classes, but {name} is one column of scores; "
            "give the predicted labels, or a column of probabilities for each class. "
            "If the target is a number, choose the metric 'absolute'"
        )
    return _from_one_score(classes, as_vector(prediction, name), name, usual, positive is None)


def _may_be_labels(prediction: Any, classes: Classes) -> bool:
    if not is_numeric(prediction):
        return True
    values = pd.unique(as_vector(prediction, "prediction"))
    return bool(not (values % 1).any() or (classes.find([*values[:100]]) >= 0).all())


def _from_one_score(
    classes: Classes, score: Floats, name: str, usual: int, is_open: bool
) -> Choices:
    """The score of the ``usual`` class or, if that ``is_open``, of the one that it favours."""
    is_usual, meant = classes.codes == usual, usual
    if is_open and np.ptp(score):
        favour = np.corrcoef(score, is_usual)[0, 1] * np.sqrt(score.size)
        # For words there is no convention to give the benefit of the doubt to.
        is_flag = classes.find([1])[0] == usual
        meant = 1 - usual if favour < (-_CLEARLY if is_flag else 0) else usual
    scores = np.column_stack([1 - score, score] if meant else [score, 1 - score])
    chosen = np.where(score > 0.5, meant, 1 - meant)
    positive = usual if set(classes.find([0, 1])) == {0, 1} else meant
    note = f"Reading the {name} as the probability of {classes.labels[meant]!r}."
    return Choices(classes, chosen, scores, positive, note)


def _by_class(classes: Classes, prediction: Any, name: str) -> Floats:
    """The columns in the order of the classes: by their names, or else as they come."""
    scores, count = as_floats(prediction, name), len(classes.labels)
    require_finite(scores, name)
    width = scores.shape[1]
    if scores.min() >= 0 and scores.max() <= 1:
        gaps = np.abs(scores.sum(axis=1) - 1)
        if gaps.max() > _ROUNDING * width + 1e-6:
            row = int(np.argmax(gaps > _ROUNDING * width + 1e-6))
            raise ValueError(
                f"{name}'s probabilities add up to {scores[row].sum():.3g} in row {row}; "
                "give a column for every class"
            )
    # A frame's default names, 0 and up, say no more than an array's positions.
    is_named = not isinstance(getattr(prediction, "columns", pd.RangeIndex(0)), pd.RangeIndex)
    owners = classes.named_by(list(prediction.columns) if is_named else [])
    if not (is_named := sorted(owners[owners >= 0]) == list(range(count))):
        owners = np.arange(width) if width == count else classes.find(list(range(width)))
    if np.count_nonzero(owners >= 0) != count:
        raise ValueError(
            f"{name} has {width} columns for the {count} classes {classes.shown}; "
            "give one a class, named after it"
        )
    scores = scores[:, np.argsort(np.where(owners < 0, count, owners), kind="stable")]
    if not is_named:
        _require_sorted(classes, scores[:, :count].argmax(axis=1), name)
    return scores


def _require_sorted(classes: Classes, chosen: Indices, name: str) -> None:
    """Unnamed columns are taken to be in the classes' order, unless another fits far better."""
    count = len(classes.labels)
    confusion = np.bincount(classes.codes * count + chosen, minlength=count**2).reshape(count, -1)
    best = confusion[linear_sum_assignment(confusion, maximize=True)].sum()
    if best - np.trace(confusion) > _CLEARLY * np.sqrt(chosen.size * count):
        raise ValueError(
            f"{name}'s columns do not seem to be in the order of the classes {classes.shown}; "
            "name each column after its class"
        )
