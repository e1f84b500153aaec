"""What a shift does to the data, as shares of the rows before and after."""

import numpy as np

from gwsolve.arguments.arrays import Floats
from gwsolve.stress.findings import Change
from gwsolve.stress.regions.columns import Column, LabelColumn
from gwsolve.stress.study import Study

#: A share that moves by less than this is not worth a line.
_NOTICEABLE = 0.02
_SHOWN = 4
#: Over the cuts of an unrelated column, the gains form a Brownian bridge. Its range passes x times
#: the shift's length with a chance of about exp(3.5 − 2x²) (Kuiper, 1960). This makes that 5%.
_LOG_ODDS = 6.5
#: A cut this close to the best gives way to one that is easier to read.
_NEARLY = 0.9


def main_changes(study: Study, weights: Floats) -> list[Change]:
    """For the columns and the words that move most, the condition that gains most."""
    found = (column_change(column, study.base, weights, study.width) for column in study.columns)
    changes = sorted(filter(None, found), key=lambda change: change.before - change.after)[:_SHOWN]
    if study.vocabulary is not None and weights is not study.base:
        words = study.vocabulary.telling(weights, study.base)[:_SHOWN]
        changes += [Change("", f"the text has “{word}”", *shares) for word, *shares in words]
    return changes


def column_change(column: Column, base: Floats, weights: Floats, width: int) -> Change | None:
    """``None`` if it is no more than one of ``width`` unrelated columns would show."""
    chance = np.sqrt((_LOG_ODDS + np.log(width)) / 2)
    before, after = (np.bincount(column.codes, w, column.n_bins) for w in (base, weights))
    gains, bins = after - before, np.arange(column.n_bins)
    if isinstance(column, LabelColumn):
        gains[-1] = 0.0
        allowed = bins == np.argmax(gains)
        # One level says it best, unless the move is spread over many.
        if gains.max() < gains.clip(0).sum() / 2:
            allowed = gains > 0
            chance += np.sqrt(column.n_bins / (2 * np.pi))
    else:
        allowed = _best_tail(gains, column.edges)
    if gains @ allowed < max(_NOTICEABLE, chance * float(np.linalg.norm(weights - base))):
        return None
    label = column.condition(allowed).in_words()
    return Change(column.name, label, float(before @ allowed), float(after @ allowed))


def _best_tail(gains: np.ndarray, edges: Floats) -> np.ndarray:
    """A lower tail, an upper tail, a band or the gaps, whichever gains most."""
    bins, passed = np.arange(gains.size), np.append(0.0, np.cumsum(gains[:-1]))
    best_ends = passed - np.minimum.accumulate(passed)
    high = int(np.argmax(best_ends))
    low = int(np.argmin(passed[: high + 1]))
    if gains[-1] > best_ends[high]:
        return bins == gains.size - 1
    enough, last = _NEARLY * best_ends[high], gains.size - 1
    digits = np.array([0, *(len(f"{edge:g}".strip("-0.")) for edge in edges), 0])
    # No cut at all is the easiest to read, and then one with few digits.
    fits = np.flatnonzero(passed[high] - passed[:high] >= enough)
    low = min(fits.tolist(), key=lambda cut: (cut > 0, digits[cut], passed[cut]), default=low)
    fits = low + np.flatnonzero(passed[low:] - passed[low] >= enough)
    high = min(fits.tolist(), key=lambda cut: (cut < last, digits[cut], -passed[cut]), default=high)
    return np.asarray((low <= bins) & (bins < high))
