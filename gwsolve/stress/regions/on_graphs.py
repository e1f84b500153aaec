"""Find parts of a neighbour graph with high losses, and test the whole search by permutation.

A topic may have only some dozens of rows, too few to set any aside for a check.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.special import logsumexp, softmax

from gwsolve.arguments.arrays import Floats
from gwsolve.expected import Folds
from gwsolve.graph.averaging import Smoother
from gwsolve.stress.regions.evidence import SIGNIFICANCE, Evidence
from gwsolve.stress.regions.region import Found, Selector

#: Shuffles come in batches. Noise is usually matched in the first, which ends the test.
_BATCHES, _SHUFFLES = 6, 50
_HOPS, _REDRAWS = 3, 2
#: A redrawn region has at most this many times the rows.
_GROWTH = 4
_TYPICAL_ROWS = 5


def graph_regions(
    evidence: Evidence,
    scan: "Scan",
    folds: Folds,
    selector: Callable[[np.ndarray], Selector],
    rng: np.random.Generator,
) -> Iterator[Found]:
    """Each is sought among the rows that the earlier ones leave. Stops at the first that fails."""
    while evidence.can_search and scan.is_significant(evidence, rng):
        nearby = scan.around_best(evidence)
        mask = nearby.region(evidence)
        # Each fold's rows are placed by a search that cannot see their losses.
        is_open, blind = evidence.weights > 0, np.zeros(mask.size, bool)
        for fold in range(folds.count):
            is_hidden = folds.labels == fold
            blind |= is_hidden & nearby.region(evidence.only(~is_hidden), is_open)
        if evidence.mean_of(blind) < evidence.least_mean or np.count_nonzero(blind) < 3:
            return
        central = np.argsort(-scan.reach(1.0 * mask) * mask, kind="stable")[:_TYPICAL_ROWS]
        yield Found(mask, blind, blind, selector(mask), typical_rows=tuple(central.tolist()))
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

    def region(self, evidence: Evidence, is_open: np.ndarray | None = None) -> np.ndarray:
        """Start from each row's chance of being in the true cluster, and redraw the border."""
        is_open = evidence.weights > 0 if is_open is None else is_open
        mask = softmax(self.scores(evidence)) @ self.clusters
        for _ in range(_REDRAWS):
            mask = self._redrawn(mask, evidence, is_open)
        whole = self._redrawn(mask, evidence.unlimited(), is_open)
        return whole if whole.sum() > mask.sum() and evidence.prefers_whole(mask, whole) else mask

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
