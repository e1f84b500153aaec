"""Find parts of a neighbour graph with high losses, and test the whole search by permutation.

A topic may have only some dozens of rows, too few to set any aside for a check.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import logsumexp, softmax

from gwsolve.arguments.arrays import Floats
from gwsolve.expected import Folds
from gwsolve.graph.averaging import Smoother
from gwsolve.stress.regions.evidence import SIGNIFICANCE, Evidence
from gwsolve.stress.regions.region import Found
from gwsolve.stress.regions.space import NearestRows, Space

#: Shuffles come in batches. Noise is usually matched in the first, which ends the test.
_BATCHES, _SHUFFLES = 6, 50
_HOPS, _REDRAWS = 3, 2
#: A redrawn region has at most this many times the rows.
_GROWTH = 4
#: A part with this share of its edges to an earlier, no worse one is that one's fringe.
_TOUCHING, _FRINGES = 0.05, 4
_TYPICAL_ROWS = 5


def graph_regions(
    evidence: Evidence,
    scan: "Scan",
    folds: Folds,
    space: Space,
    count: int,
    rng: np.random.Generator,
) -> list[Found]:
    """Each is sought among the rows that the earlier ones leave. Stops at the first that fails."""
    parts: list[_Part] = []
    for new in islice(_confirmed(evidence, scan, folds, rng), count + _FRINGES):
        for index, old in enumerate(parts):
            joined = _Part(old.mask | new.mask, old.blind | new.blind)
            touches = scan.step.smooth(1.0 * old.mask)[new.mask].mean() >= _TOUCHING
            if touches and evidence.prefers_whole(old.mask, joined.mask):
                parts[index] = joined
                break
        else:
            parts.append(new)
        if len(parts) >= count:
            break
    return [
        Found(mask, blind, blind, NearestRows(space, mask), typical_rows=scan.central(mask))
        for mask, blind in parts[:count]
    ]


class _Part(NamedTuple):
    """In ``blind``, each fold's rows were placed by a search that could not see their losses."""

    mask: np.ndarray
    blind: np.ndarray


def _confirmed(
    evidence: Evidence, scan: "Scan", folds: Folds, rng: np.random.Generator
) -> Iterator[_Part]:
    while evidence.can_search and scan.is_significant(evidence, rng):
        nearby, is_open = scan.around_best(evidence), evidence.weights > 0
        mask, blind = nearby.region(evidence, is_open), np.zeros(is_open.size, bool)
        for fold in range(folds.count):
            is_hidden = folds.labels == fold
            blind |= is_hidden & nearby.region(evidence.only(~is_hidden), is_open)
        if min(mask.sum(), blind.sum()) < 3 or evidence.mean_of(blind) < evidence.least_mean:
            return
        yield _Part(mask, blind)
        evidence = evidence.only(~mask)


@dataclass(frozen=True, eq=False)
class Scan:
    """Candidate ``clusters``, a row each, and one ``step`` of averaging over the same graph."""

    clusters: sparse.csr_array
    step: Smoother

    def scores(self, evidence: Evidence) -> Floats:
        return np.asarray(
            evidence(self.clusters @ evidence.weights, self.clusters @ evidence.weighted)
        )

    def is_significant(self, evidence: Evidence, rng: np.random.Generator) -> bool:
        """Whether the clusters' mean likelihood ratio beats that of shuffled losses."""
        if not self.clusters.shape[0]:
            return False
        masses, observed = self.clusters @ evidence.weights, logsumexp(self.scores(evidence))
        rows = np.flatnonzero(evidence.weights)
        losses = np.repeat(evidence.losses[rows, None].astype(np.float32), _SHUFFLES, axis=1)
        shuffled, matched = np.zeros((evidence.losses.size, _SHUFFLES), np.float32), 0
        for _ in range(_BATCHES):
            draws = [rng.permuted(losses, axis=0)]
            if evidence.is_signed:
                # Where two models merely disagree more, the losses vary more about the same mean.
                signs = rng.choice([-1, 1], losses.shape)
                draws.append(evidence.usual + signs * (losses - evidence.usual))
            chance = np.full(_SHUFFLES, -np.inf)
            for draw in draws:
                shuffled[rows] = evidence.weights[rows, None] * draw
                scores = evidence(masses[:, None], (self.clusters @ shuffled).astype(np.float64))
                chance = np.maximum(chance, logsumexp(scores, axis=0))
            matched += int(np.count_nonzero(chance >= observed))
            if 1 + matched > SIGNIFICANCE * (1 + _BATCHES * _SHUFFLES):
                return False
        return True

    def around_best(self, evidence: Evidence) -> "Scan":
        """With only the clusters that meet the best one."""
        best = self.clusters[[int(np.argmax(self.scores(evidence)))]].toarray()[0]
        return replace(self, clusters=self.clusters[self.clusters @ best > 0])

    def region(self, evidence: Evidence, is_open: np.ndarray) -> np.ndarray:
        """Start from each row's chance of being in the true cluster, and redraw the border."""
        mask = softmax(self.scores(evidence)) @ self.clusters
        for _ in range(_REDRAWS):
            mask = self._redrawn(mask, evidence, is_open)
        whole = self._redrawn(mask, evidence.unlimited(), is_open)
        return whole if whole.sum() > mask.sum() and evidence.prefers_whole(mask, whole) else mask

    def central(self, mask: np.ndarray) -> tuple[int, ...]:
        rows = np.flatnonzero(mask)
        ranked = rows[np.argsort(-self.reach(1.0 * mask)[rows], kind="stable")]
        return tuple(ranked[:_TYPICAL_ROWS].tolist())

    def reach(self, source: Floats) -> Floats:
        total = np.zeros(source.size)
        for _ in range(_HOPS):
            total += (source := self.step.smooth(source))
        return total

    def _redrawn(self, mask: np.ndarray, evidence: Evidence, is_open: np.ndarray) -> np.ndarray:
        """Rank rows by their nearness to the region's losses, and cut at the median likely size."""
        typical = float(np.abs(evidence.weighted).sum()) / evidence.mass
        source = mask * (evidence.weights > 0) * (np.maximum(evidence.losses, 0) + typical)
        nearness = self.reach(source) * is_open
        ranked = np.flatnonzero(nearness)
        ranked = ranked[np.argsort(-nearness[ranked])][: _GROWTH * round(mask.sum() + 1)]
        redrawn = np.zeros(mask.size, bool)
        if ranked.size:
            scores = evidence(
                np.cumsum(evidence.weights[ranked]), np.cumsum(evidence.weighted[ranked])
            )
            likelihood = softmax(scores - np.log(np.arange(1, ranked.size + 1)))
            redrawn[ranked[: np.searchsorted(np.cumsum(likelihood), 0.5) + 1]] = True
        return redrawn
