"""What training on mini-batches remembers, and the weights that it takes from that.

A model that trains against only the latest worst case overshoots it. The next worst case is then
on other rows, and the two chase each other for ever. Against the running average of the worst
cases (fictitious play), they settle.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import torch

from gwsolve.arguments.arrays import Floats, Indices
from gwsolve.arguments.partitions import Partition
from gwsolve.reweighting import Reweighting
from gwsolve.samples import Samples

#: The module's buffers, by name. All that changes is in them, so a checkpoint holds it all.
State = dict[str, torch.Tensor]
Solve = Callable[[Samples, Floats], Reweighting]


@dataclass(frozen=True)
class SampleMemory:
    """Keeps each sample's latest loss, and solves on all of them once an epoch."""

    samples: Samples

    def start(self) -> State:
        weights = self.samples.size * self.samples.expand(self.samples.base)
        return _shared_start(self.samples.size) | {"sample_weight": _stored(weights)}

    def weights(self, state: State, rows: Indices) -> Floats:
        """On the scale where they average 1 over the whole set."""
        return _read(state["sample_weight"][rows])

    def step(self, state: State, rows: Indices, losses: Floats, solve: Solve) -> Floats:
        """Record a batch, and return its weights, which do not depend on its losses."""
        if state["pending"] <= 0:
            worst = solve(self.samples, _filled(_read(state["latest"])))
            _average_in(state, "sample_weight", worst.sample_weight)
            state["pending"].fill_(self.samples.size)
        _record(state, *_distinct(rows, losses), rows.size)
        return self.weights(state, rows)


class GroupMemory:
    """Keeps each group's mean loss up to date, and solves on those at every batch.

    A group's few rows in a batch give a noisy mean, and the latest losses of all of its rows give
    a stale one. So the estimate is the stale mean, plus how far the batch's rows have moved since
    they were last seen (as in SAGA). A group that the batch lacks keeps its estimate.
    """

    def __init__(self, samples: Samples, groups: Partition) -> None:
        self.size, self.count = samples.size, groups.count
        self.pooled = replace(samples, size=groups.count, present=None, groups=None)
        # A sample that is left out has no share of any group.
        present = slice(None) if samples.present is None else samples.present
        self.codes, self.shares = np.zeros(self.size, np.intp), np.zeros(self.size)
        self.codes[present], self.shares[present] = groups.codes, groups.shares

    def start(self) -> State:
        return _shared_start(self.size) | {
            "group_weight": _stored(self.pooled.base),
            "group_loss": torch.full((self.count,), torch.nan),
            # For each group: the share of it that has been seen, and that share's summed losses.
            "group_seen": torch.zeros(2, self.count),
        }

    def weights(self, state: State, rows: Indices) -> Floats:
        """On the scale where they average 1 over the whole set."""
        return self.size * _read(state["group_weight"])[self.codes[rows]] * self.shares[rows]

    def step(self, state: State, rows: Indices, losses: Floats, solve: Solve) -> Floats:
        """Record a batch, and return its weights, which do not depend on its losses."""
        weights = self.weights(state, rows)
        if state["pending"] <= 0:
            # Afresh, so that rounding does not build up.
            _write(state["group_seen"], self._seen(slice(None), _read(state["latest"])))
            state["pending"].fill_(self.size)
        distinct, means = _distinct(rows, losses)
        before = _read(state["latest"][torch.from_numpy(distinct)])
        after = _read(_record(state, distinct, means, rows.size))
        estimates = self._estimate(state, distinct, before, after)
        if not np.isnan(estimates).all():
            _average_in(state, "group_weight", solve(self.pooled, _filled(estimates)).weights)
        return weights

    def _estimate(self, state: State, rows: Indices, before: Floats, after: Floats) -> Floats:
        seen, estimates = _read(state["group_seen"]), _read(state["group_loss"])
        old, new = self._seen(rows, before), self._seen(rows, after)
        _write(state["group_seen"], seen + (new - old))
        met = new[0] > 0
        (seen_share, seen_sum), (old_share, old_sum), (share, total) = (
            pair[:, met] for pair in (seen, old, new)
        )
        stale = seen_sum / np.where(seen_share > 0, seen_share, 1.0)
        # A row that is met for the first time has moved from its group's stale mean.
        moved = total - old_sum - (share - old_share) * stale
        estimates[met] = stale + moved / share
        _write(state["group_loss"], estimates)
        return estimates

    def _seen(self, rows: Indices | slice, losses: Floats) -> Floats:
        known = np.isfinite(losses)
        codes, shares = self.codes[rows][known], self.shares[rows][known]
        terms = shares, shares * losses[known]
        return np.array([np.bincount(codes, term, self.count) for term in terms], np.float64)


def memory_for(samples: Samples) -> SampleMemory | GroupMemory:
    return GroupMemory(samples, samples.groups) if samples.groups else SampleMemory(samples)


def _shared_start(size: int) -> State:
    return {
        "latest": torch.full((size,), torch.nan),
        "pending": torch.tensor(size),
        "solves": torch.tensor(0),
    }


def _distinct(rows: Indices, losses: Floats) -> tuple[Indices, Floats]:
    """A repeated row keeps its mean, which the order of the processes cannot change."""
    distinct, places, counts = np.unique(rows, return_inverse=True, return_counts=True)
    return distinct, np.bincount(places, losses) / counts


def _record(state: State, rows: Indices, losses: Floats, drawn: int) -> torch.Tensor:
    """Returns the losses as they are stored."""
    stored = torch.from_numpy(losses).to(state["latest"])
    state["latest"][torch.from_numpy(rows)] = stored
    state["pending"].sub_(drawn)
    return stored


def _average_in(state: State, name: str, worst: Floats) -> None:
    """The k-th worst case counts k times, so that those of the untrained model fade."""
    solves = int(state["solves"].add_(1))
    state[name].lerp_(torch.from_numpy(worst).to(state[name]), 2 / (solves + 1))


def _filled(losses: Floats) -> Floats:
    """What no batch has held yet is taken to be typical."""
    known = np.isfinite(losses)
    return np.where(known, losses, losses[known].mean())


def _stored(values: Floats) -> torch.Tensor:
    return torch.from_numpy(values).float()


def _read(buffer: torch.Tensor) -> Floats:
    return buffer.numpy(force=True).astype(np.float64)


def _write(buffer: torch.Tensor, values: Floats) -> None:
    buffer.copy_(torch.from_numpy(values))
