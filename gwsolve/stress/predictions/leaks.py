"""Columns that give the outcome away. A shift along one would be no shift of the features."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from gwsolve.arguments.arrays import Floats
from gwsolve.expected import CodedTable, Folds
from gwsolve.expected.boosting import boosted, quick
from gwsolve.stress.predictions.outcomes import Choices, Numbers, Outcomes
from gwsolve.tables.features import level_codes, ordered_values

_ROWS, _FEWEST_ROWS = 4000, 30
#: The rank correlation of a copy, allowing for its rounding.
_SAME = 0.999
#: Two models of one target correlate at least this much, or agree on this share beyond chance.
_ALIKE = 0.6
#: A model's output is a function of the features: they explain this share of its variance.
_DERIVED = 0.85
#: Each takes a fit to check. More such columns are measurements of one thing, and not models.
_MOST_SUSPECTS = 10
_NAMED_AS_OUTPUT = re.compile(
    r"(?i)pred|prob|forecast|estimate|guess|y_?hat|baseline|logit|confidence|^p[\W_]|model"
)


def leaked_columns(
    frame: pd.DataFrame, losses: Floats, outcomes: Outcomes | None, keep: Collection[str]
) -> dict[str, str]:
    """The columns that repeat the loss or the target, or are another prediction, with reasons."""
    rows = np.random.default_rng(0).permutation(losses.size)[:_ROWS]
    if rows.size < _FEWEST_ROWS:
        return {}
    sample = frame.iloc[rows]
    numbers = {name: _as_numbers(sample[name]) for name in sample if name not in keep}
    ranks = {
        name: _standard_ranks(values) for name, values in numbers.items() if values is not None
    }
    reasons: dict[str, str] = {}
    for what, values in _copied(losses, outcomes):
        own = _standard_ranks(values[rows])
        reasons |= {name: f"it repeats {what}" for name in ranks if abs(ranks[name] @ own) >= _SAME}
    if outcomes is not None:
        suspects = [
            name
            for name, values in numbers.items()
            if name not in reasons and _resembles(sample[name], values, outcomes, rows)
        ]
        named = [name for name in suspects if _NAMED_AS_OUTPUT.search(name)]
        others, rest = (
            [name for name in suspects if name not in named],
            sample.drop(columns=[*reasons, *suspects]),
        )
        derived = [name for name in others[:_MOST_SUSPECTS] if _is_derived(sample[name], rest)]
        reasons |= dict.fromkeys([*named, *derived], "it looks like another prediction")
    return reasons


def _copied(losses: Floats, outcomes: Outcomes | None) -> list[tuple[str, Floats]]:
    copied = [("the loss", losses)]
    if isinstance(outcomes, Numbers):
        errors = outcomes.predicted - outcomes.actual
        copied += [("the error", errors), ("the error", np.abs(errors))]
    elif outcomes is not None:
        copied.append(("the error", 1.0 * (outcomes.chosen != outcomes.actual)))
        if outcomes.scores is not None:
            copied.append(("the error", outcomes.scores[np.arange(losses.size), outcomes.actual]))
    return (
        copied
        if outcomes is None
        else [*copied, ("the target", outcomes.actual.astype(np.float64))]
    )


def _as_numbers(column: pd.Series) -> Floats | None:
    """Numbers with gaps filled, or a flag as 0 and 1."""
    if (values := ordered_values(column)) is None:
        codes, levels = level_codes(column, 3)
        return 1.0 * codes if len(levels) == 2 else None
    is_gap = np.isnan(values)
    return None if is_gap.all() else np.where(is_gap, values[~is_gap].min(), values)


def _standard_ranks(values: Floats) -> Floats:
    ranks = rankdata(values) - (values.size + 1) / 2
    return np.asarray(ranks / (np.linalg.norm(ranks) or 1.0))


def _resembles(
    column: pd.Series, values: Floats | None, outcomes: Outcomes, rows: np.ndarray
) -> bool:
    """Whether a column is on the predictions' own scale, and close to them."""
    if isinstance(outcomes, Numbers):
        own = outcomes.predicted[rows]
        return values is not None and bool(
            np.mean((values - own) ** 2) < 2 * (1 - _ALIKE) * own.var()
        )
    if values is not None and (values % 1).any():
        return bool(values.min() >= 0 and values.max() <= 1 and _tracks(values, outcomes, rows))
    codes, levels = level_codes(column, 2 * len(outcomes.classes.labels))
    if codes.max() >= len(levels):
        return False
    theirs, own = outcomes.classes.find(levels)[codes], outcomes.chosen[rows]
    chance = np.mean(theirs == np.roll(own, 1))
    return bool(np.mean(theirs == own) - chance > _ALIKE * (1 - chance))


def _tracks(probabilities: Floats, outcomes: Choices, rows: np.ndarray) -> bool:
    if outcomes.scores is None:
        own = outcomes.chosen[rows, None] == np.arange(len(outcomes.classes.labels))
    else:
        own = np.column_stack([outcomes.scores[rows], outcomes.scores[rows].max(axis=1)])
    own, theirs = own - own.mean(axis=0), probabilities - probabilities.mean()
    return bool(
        (theirs @ own > _ALIKE * np.linalg.norm(theirs) * np.linalg.norm(own, axis=0)).any()
    )


def _is_derived(column: pd.Series, rest: pd.DataFrame) -> bool:
    """A strong feature resembles the predictions too, but the other columns do not explain it."""
    values = _as_numbers(column)
    if values is None:
        values = 1.0 * (level_codes(column, 1)[0] == 0)
    if not rest.shape[1] or not np.ptp(values):
        return False
    folds = Folds.deal(values.size, np.random.default_rng(0), 2)
    guesses = boosted(values, np.ones(values.size), CodedTable.of(rest), folds, quick(60))
    return bool(np.mean((guesses - values) ** 2) < (1 - _DERIVED) * values.var())
