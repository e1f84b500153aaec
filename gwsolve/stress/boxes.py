"""Find the box, a few conditions on columns, that best sets high losses apart.

Shallow trees propose boxes. A tree fixes each cut before it knows the next, so each box is then
polished: every condition is chosen again given the others, and kept only if it earns its place.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import xlogy
from sklearn.tree import DecisionTreeRegressor

from gwsolve.arguments.arrays import Floats
from gwsolve.runtime.caching import cached_property
from gwsolve.stress.columns import Column, LabelColumn

#: Which bins each column, by position, allows.
Box = dict[int, np.ndarray]

MAX_CONDITIONS = 3
MIN_SHARE, MIN_ROWS = 0.01, 12
_TOLL = 0.97
_TREES, _TREE_ROWS, _POLISHED, _PASSES = 8, 15_000, 4, 6


def members(box: Box, codes: np.ndarray) -> np.ndarray:
    inside = np.ones(codes.shape[1], dtype=bool)
    for column, allowed in box.items():
        inside &= allowed[codes[column]]
    return inside


@dataclass(frozen=True, eq=False)
class BoxSearch:
    """``codes`` has a row for each column. ``losses`` are capped and not negative."""

    columns: list[Column]
    codes: np.ndarray
    losses: Floats
    #: Past this share a box must be that much more evident, so the worst of a trend stands out.
    broad: float = 0.12

    def best(self, rng: np.random.Generator) -> Box:
        proposals = sorted(self._proposals(rng), key=self._score, reverse=True)
        distinct = list({frozenset(box): box for box in reversed(proposals)}.values())
        starts = sorted(distinct, key=self._score, reverse=True)[:_POLISHED]
        best = max(map(self._polished, [{}, *starts]), key=self._score)
        if self._score(best) <= 0:
            return {}
        # A piece of an evenly bad region gives way to the whole.
        whole = replace(self, broad=1.0)._polished(best)
        means = [self.losses[members(box, self.codes)].mean() for box in (best, whole)]
        return whole if means[1] >= 0.88 * means[0] else best

    @cached_property
    def _total(self) -> float:
        return float(self.losses.sum())

    @cached_property
    def _dispersion(self) -> float:
        return float(self.losses.var() / self.losses.mean())

    def _evidence(self, count: Any, total: Any) -> Any:
        """The quasi-Poisson log likelihood ratio of a higher mean in ``count`` rows."""
        size = self.losses.size
        expected = np.clip(count, 0.5, size - 0.5) * (self._total / size)
        total = np.clip(total, 0, self._total)
        rest = self._total - total
        ratio = xlogy(total, total / expected) + xlogy(rest, rest / (self._total - expected))
        fits = (count >= max(MIN_ROWS, MIN_SHARE * size)) & (total > expected)
        breadth = np.maximum(count / (self.broad * size), 1.0)
        return np.where(fits, ratio / self._dispersion / breadth, 0.0)

    def _choices(self, column: int, allowed: np.ndarray) -> int:
        """How many levels or cuts a condition names."""
        if isinstance(self.columns[column], LabelColumn):
            return max(int(min(allowed[:-1].sum(), (~allowed[:-1]).sum())), 1)
        return max(int(np.count_nonzero(np.diff(allowed[:-1]))), 1)

    def _net(self, evidence: float, conditions: int, choices: int) -> float:
        """Less what the best of so many boxes would show by chance, and a toll on long wording."""
        chance = conditions * (2 + np.log(len(self.columns))) + 2.5 * choices
        return float(evidence * _TOLL**choices - chance)

    def _score(self, box: Box) -> float:
        inside = members(box, self.codes)
        evidence = self._evidence(np.count_nonzero(inside), self.losses @ inside)
        return self._net(evidence, len(box), sum(self._choices(*each) for each in box.items()))

    def _proposals(self, rng: np.random.Generator) -> Iterator[Box]:
        ranks = [
            np.argsort(self._bin_order(c, np.ones(self.losses.size, bool)))
            for c in range(len(self.columns))
        ]
        rows = rng.permutation(self.losses.size)[:_TREE_ROWS]
        features = np.column_stack(
            [rank[codes[rows]] for rank, codes in zip(ranks, self.codes, strict=True)]
        )
        for number in range(_TREES):
            tree = DecisionTreeRegressor(
                max_depth=MAX_CONDITIONS,
                min_samples_leaf=max(MIN_ROWS, int(MIN_SHARE * rows.size)),
                max_features=0.5 if number else None,
                random_state=rng.integers(2**31),
            )
            yield from _boxes(tree.fit(features, self.losses[rows]).tree_, ranks, 0, {})

    def _sums(self, column: int, rows: np.ndarray) -> tuple[Floats, Floats]:
        codes, bins = self.codes[column][rows], self.columns[column].n_bins
        return np.bincount(codes, minlength=bins), np.bincount(codes, self.losses[rows], bins)  # type: ignore[return-value]

    def _bin_order(self, column: int, rows: np.ndarray) -> np.ndarray:
        """Bins as they come; for labels, by mean loss, with rare ones drawn towards the mean."""
        if not isinstance(self.columns[column], LabelColumn):
            return np.arange(self.columns[column].n_bins)
        counts, totals = self._sums(column, rows)
        return np.argsort((totals + 10 * self.losses.mean()) / (counts + 10))

    def _polished(self, box: Box) -> Box:
        score = self._score(box)
        for _ in range(_PASSES):
            before = score
            for dropped in [*box, None]:
                rest = {column: allowed for column, allowed in box.items() if column != dropped}
                rows = np.flatnonzero(members(rest, self.codes))
                free = [
                    c
                    for c in range(len(self.columns))
                    if c not in rest and len(rest) < MAX_CONDITIONS
                ]
                options = [(*self._best_condition(column, rows), column) for column in free]
                trials = [rest]
                if options:
                    _, allowed, column = max(options, key=lambda option: option[0])
                    trials.append(rest | {column: allowed})
                for trial in trials:
                    if (value := self._score(trial)) > score:
                        box, score = trial, value
            if score <= before:
                break
        return box

    def _best_condition(self, column: int, rows: np.ndarray) -> tuple[float, np.ndarray]:
        counts, totals = self._sums(column, rows)
        if isinstance(self.columns[column], LabelColumn):
            options = (
                np.argsort(self._bin_order(column, rows)) >= np.arange(1, counts.size)[:, None]
            )
            options = np.vstack([options, np.eye(counts.size, dtype=bool)[:-1]])
        else:
            options = _ranges(counts, totals, self._evidence)
        values = self._evidence(options @ counts, options @ totals)
        value, pick = max(
            (self._net(values[i], 1, self._choices(column, options[i])), i)
            for i in range(len(options))
        )
        return value, options[pick]


def _ranges(counts: Floats, totals: Floats, evidence: Any) -> np.ndarray:
    """The best lower tail, upper tail and band, each with and without the gaps; and the gaps."""
    bins = np.arange(counts.size - 1)
    count, total = (np.append(0, np.cumsum(values[:-1])) for values in (counts, totals))

    def best_end(fixed: int, is_low: bool) -> int:
        sign = 1 if is_low else -1
        return int(
            np.argmax(evidence(sign * (count - count[fixed]), sign * (total - total[fixed])))
        )

    below, above = best_end(0, True), best_end(bins.size, False)
    spans = [
        (0, below),
        (above, bins.size),
        (best_end(below, False), below),
        (above, best_end(above, True)),
    ]
    spans += [(0, 0), (0, bins.size)]
    flags = (False, True) if counts[-1] else (False,)
    return np.array(
        [np.append((low <= bins) & (bins < high), gaps) for low, high in spans for gaps in flags]
    )


def _boxes(tree: Any, ranks: list[np.ndarray], node: int, box: Box) -> Iterator[Box]:
    if box:
        yield box
    if (column := int(tree.feature[node])) >= 0:
        left = ranks[column] <= tree.threshold[node]
        for child, side in ((tree.children_left[node], left), (tree.children_right[node], ~left)):
            yield from _boxes(tree, ranks, child, box | {column: box.get(column, True) & side})
