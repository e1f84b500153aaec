"""Each metric as a loss a row, on the rows that it counts."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from gwsolve.arguments.arrays import Floats
from gwsolve.stress.predictions.outcomes import Choices, Numbers, Outcomes

#: As in scikit-learn, so that a probability of 0 gives a large loss and not an infinite one.
_LEAST_PROBABILITY = float(np.finfo(float).eps)


class Scored(NamedTuple):
    """Where ``is_counted`` is given only those rows count, and ``counted`` says what they are."""

    losses: Floats
    is_counted: np.ndarray | None = None
    counted: str = "rows"


class Measure(NamedTuple):
    """``takes`` is the kind of outcomes that it needs, or ``None`` for either."""

    name: str
    score: Callable[[Any, Floats], Scored]
    takes: type | None
    is_rate: bool = False


def _error(outcomes: Choices, weights: Floats) -> Scored:
    if outcomes.scores is not None and outcomes.scores.shape[1] == 2:
        _probabilities(outcomes, "a decision")
    return Scored(1.0 * (outcomes.chosen != outcomes.actual))


def _false_negatives(outcomes: Choices, weights: Floats) -> Scored:
    is_positive, label = _positives(outcomes)
    return Scored(_error(outcomes, weights).losses, is_positive, f"rows of class {label}")


def _false_positives(outcomes: Choices, weights: Floats) -> Scored:
    is_positive, label = _positives(outcomes)
    alarms = _error(outcomes, weights).losses * (outcomes.chosen == outcomes.positive)
    return Scored(alarms, ~is_positive, f"rows not of class {label}")


def _log_loss(outcomes: Choices, weights: Floats) -> Scored:
    right = _probabilities(outcomes, "log loss")[np.arange(weights.size), outcomes.actual]
    return Scored(-np.log(np.maximum(right, _LEAST_PROBABILITY)))


def _brier(outcomes: Choices, weights: Floats) -> Scored:
    """Summed over the classes but, as is usual, halved for two."""
    gaps = _probabilities(outcomes, "the Brier score").copy()
    gaps[np.arange(weights.size), outcomes.actual] -= 1
    return Scored((gaps**2).sum(axis=1) / (2 if gaps.shape[1] == 2 else 1))


def _misranking(outcomes: Choices, weights: Floats) -> Scored:
    """A row's share of the other classes' rows that score higher for its class. Ties count half."""
    if outcomes.scores is None:
        raise ValueError("AUC needs scores or probabilities, but the predictions are labels")
    losses, every = np.zeros(weights.size), range(len(outcomes.classes.labels))
    for code in every if outcomes.positive is None else [outcomes.positive]:
        is_own, score = outcomes.actual == code, outcomes.scores[:, code]
        order = np.argsort(score[~is_own])
        others, passed = score[~is_own][order], np.append(0, np.cumsum(weights[~is_own][order]))
        if not passed[-1]:
            raise ValueError("AUC needs rows of two classes, but y has one")
        below = sum(
            passed[np.searchsorted(others, score[is_own], side)] for side in ("left", "right")
        )
        losses[is_own] = 1 - below / (2 * passed[-1])
    if outcomes.positive is None:
        return Scored(losses)
    is_positive, label = _positives(outcomes)
    return Scored(losses, is_positive, f"rows of class {label}")


def _absolute(outcomes: Numbers, weights: Floats) -> Scored:
    return Scored(np.abs(outcomes.predicted - outcomes.actual))


def _squared(outcomes: Numbers, weights: Floats) -> Scored:
    return Scored((outcomes.predicted - outcomes.actual) ** 2)


def _relative(outcomes: Numbers, weights: Floats) -> Scored:
    if (is_zero := (outcomes.actual == 0) & (weights > 0)).any():
        raise ValueError(
            f"a relative error divides by the target, but y[{np.argmax(is_zero)}] is 0; "
            "drop such rows, or use the metric 'absolute'"
        )
    sizes = np.abs(np.where(outcomes.actual == 0, 1.0, outcomes.actual))
    return Scored(_absolute(outcomes, weights).losses / sizes)


def _bias(outcomes: Outcomes, weights: Floats) -> Scored:
    if isinstance(outcomes, Numbers):
        return Scored(outcomes.predicted - outcomes.actual)
    is_positive, _ = _positives(outcomes)
    if outcomes.scores is None:
        return Scored(1.0 * (outcomes.chosen == outcomes.positive) - is_positive)
    return Scored(_probabilities(outcomes, "bias")[:, outcomes.positive] - is_positive)


def _positives(outcomes: Choices) -> tuple[np.ndarray, str]:
    if outcomes.positive is None:
        raise ValueError(
            f"this metric is about one class, but there are {len(outcomes.classes.labels)}; "
            f"name it with positive: one of {outcomes.classes.shown}"
        )
    return outcomes.actual == outcomes.positive, f"“{outcomes.classes.labels[outcomes.positive]}”"


def _probabilities(outcomes: Choices, use: str) -> Floats:
    if outcomes.scores is None:
        raise ValueError(f"{use} needs probabilities, but the predictions are labels; use 'error'")
    if not outcomes.has_probabilities:
        row = int(np.argmax(((outcomes.scores < 0) | (outcomes.scores > 1)).any(axis=1)))
        raise ValueError(
            f"{use} needs probabilities or labels, but the prediction in row {row} is neither one "
            "of the target's labels nor between 0 and 1; convert the scores, or use 'auc'"
        )
    return outcomes.scores


METRICS = {
    "error": Measure("error rate", _error, Choices, is_rate=True),
    "fnr": Measure("false negative rate", _false_negatives, Choices, is_rate=True),
    "fpr": Measure("false positive rate", _false_positives, Choices, is_rate=True),
    "log_loss": Measure("log loss", _log_loss, Choices),
    "brier": Measure("Brier score", _brier, Choices),
    "auc": Measure("ranking error (1 − AUC)", _misranking, Choices, is_rate=True),
    "absolute": Measure("absolute error", _absolute, Numbers),
    "squared": Measure("squared error", _squared, Numbers),
    "relative": Measure("relative error", _relative, Numbers, is_rate=True),
    "bias": Measure("bias", _bias, None),
}
