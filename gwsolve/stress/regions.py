"""Find regions of high loss on some rows, and confirm and measure them on the others."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from scipy.special import gammaincc, ndtr, stdtrit

from gwsolve.arguments.arrays import Floats
from gwsolve.stress.boxes import MIN_ROWS, BoxSearch, members
from gwsolve.stress.columns import Column

_HELD_OUT, _SEARCHED_ROWS = 0.35, 100_000
#: The chance that noise passes for a region.
_SIGNIFICANCE = 0.01
#: On a large table any difference is significant, so a region must also be this much worse.
_LEAST_LIFT = 1.2


@dataclass(frozen=True, eq=False)
class Region:
    """A part of the data where the loss is high.

    Attributes
    ----------
    description
        In the table's own columns and units.
    mask
        The rows that the description selects.
    share
        The share of all rows that those are.
    mean_loss, interval
        Their mean loss and its 95% interval, on rows that were not used to find the region.
    columns
        The columns in the description.
    shifted_share
        Their share of the weight in the geometric worst case.
    """

    description: str
    mask: np.ndarray = field(repr=False)
    share: float
    mean_loss: float
    interval: tuple[float, float]
    columns: tuple[str, ...] = field(repr=False)
    shifted_share: float = np.nan


def capped(losses: Floats) -> Floats:
    """With the largest 1% lowered to the next, so that a few wild rows decide nothing."""
    raised = losses[losses > losses.min()]
    return np.minimum(losses, np.quantile(raised, 0.99, method="lower")) if raised.size else losses


def find_regions(
    losses: Floats, columns: list[Column], rng: np.random.Generator
) -> Iterator[Region]:
    """Each is sought among the rows that the earlier ones leave. Stops at the first that fails."""
    tame = capped(losses) / (np.abs(losses).max() or 1.0)
    floor = 0.0 if 0 <= tame.min() <= tame.std() else float(np.quantile(tame, 0.01))
    tame = np.maximum(tame - floor, 0) / (np.ptp(tame) or 1.0)
    codes, order = np.array([column.codes for column in columns]), rng.permutation(losses.size)
    is_held_out = order < max(_HELD_OUT * losses.size, losses.size - _SEARCHED_ROWS)
    remaining = np.ones(losses.size, dtype=bool)
    while (rows := remaining & ~is_held_out).sum() >= 4 * MIN_ROWS and np.ptp(tame[rows]):
        box = BoxSearch(columns, codes[:, rows], tame[rows]).best(rng)
        mask, judges = members(box, codes), remaining & is_held_out
        if not _is_confirmed(tame[judges], mask[judges], tame.mean()):
            return
        # One that is mostly an earlier region again says nothing new.
        if remaining[mask].mean() < 0.5:
            return
        yield Region(
            " and ".join(columns[column].describe(allowed) for column, allowed in box.items()),
            mask,
            float(mask.mean()),
            *_mean_and_interval(losses[mask & is_held_out]),
            tuple(columns[column].name for column in box),
        )
        remaining &= ~mask


def _is_confirmed(losses: Floats, inside: np.ndarray, overall: float) -> bool:
    """A permutation test of the mean inside, whose skewed null is matched by a gamma law."""
    count, share = int(inside.sum()), inside.mean() if inside.size else 0.0
    if (
        count < 3
        or share == 1
        or not np.ptp(losses)
        or losses[inside].mean() < _LEAST_LIFT * overall
    ):
        return False
    standard = (losses - losses.mean()) / losses.std()
    z = standard[inside].sum() / np.sqrt(count * (1 - share))
    skew = np.mean(standard**3) * (1 - 2 * share) / np.sqrt(count * (1 - share))
    shape = 4 / max(skew, 1e-3) ** 2
    chance = gammaincc(shape, max(shape + z * np.sqrt(shape), 0)) if skew > 1e-3 else ndtr(-z)
    return bool(chance < _SIGNIFICANCE)


def _mean_and_interval(losses: Floats) -> tuple[float, tuple[float, float]]:
    """Student's interval; for losses that cannot be negative, on the scale of logarithms."""
    mean, unit = float(losses.mean()), float(np.abs(losses).max()) or 1.0
    margin = float(
        stdtrit(losses.size - 1, 0.975) * unit * (losses / unit).std(ddof=1) / np.sqrt(losses.size)
    )
    if losses.min() < 0 or not mean:
        return mean, (mean - margin, mean + margin)
    return mean, (
        mean * float(np.exp(-margin / mean)),
        min(mean * float(np.exp(margin / mean)), float(losses.max())),
    )
