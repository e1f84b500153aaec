"""Find the box, a few conditions on columns, that best sets high losses apart.

Shallow trees propose boxes. A tree fixes each cut before it knows the next, so each box is then
polished: every condition is chosen again given the others, and kept only if it earns its place.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import betaln
from sklearn.tree import DecisionTreeRegressor

from gwsolve.arguments.arrays import Floats
from gwsolve.stress.regions.columns import Column, LabelColumn
from gwsolve.stress.regions.evidence import MIN_ROWS, Evidence

#: Which bins each column, by position, allows.
Box = dict[int, np.ndarray]

#: People can keep about three conditions in mind.
MAX_CONDITIONS = 3
#: Each cut or level that a box names must add 3% to its evidence, up to a list of this length.
_TOLL, _LONG_LIST = 0.97, 6
#: The log likelihood that noise gains from choosing a column (beyond log of their number), and
#: from choosing a cut among about 200.
_CHANCE_COLUMN, _CHANCE_CUT = 2.0, 2.5
#: Levels are ranked as if each had this many more rows at the mean.
_PRIOR_ROWS = 10
_TREES, _TREE_ROWS, _LEAF_SHARE, _POLISHED, _PASSES = 8, 15_000, 0.01, 4, 6


def members(box: Box, codes: list[np.ndarray]) -> np.ndarray:
    inside = np.ones(codes[0].size, dtype=bool)
    for column, allowed in box.items():
        inside &= allowed[codes[column]]
    return inside


@dataclass(frozen=True, eq=False)
class BoxSearch:
    """``codes`` are each column's bins, on the rows of ``evidence``.

    The columns may be the likeliest of more: chance has had ``width`` of them to pick from.
    """

    columns: list[Column]
    codes: list[np.ndarray]
    evidence: Evidence
    width: int

    def best(self, rng: np.random.Generator) -> Box:
        proposals = sorted(self._proposals(rng), key=self._score, reverse=True)
        distinct = list({frozenset(box): box for box in reversed(proposals)}.values())
        starts = sorted(distinct, key=self._score, reverse=True)[:_POLISHED]
        known: dict[Any, Box] = {}
        best = max((self._polished(box, known) for box in [{}, *starts]), key=self._score)
        if self._score(best) <= 0:
            return {}
        whole = replace(self, evidence=self.evidence.unlimited())._polished(best, {})
        masks = (members(box, self.codes) for box in (best, whole))
        return whole if self.evidence.prefers_whole(*masks) else best

    def _wording(self, column: int, size: Any) -> tuple[Any, Any]:
        """The cuts or levels that a condition names, and the evidence that chance gives it.

        ``size`` is the number of cuts, or of levels that are allowed.
        """
        chance = _CHANCE_COLUMN + np.log(self.width)
        if not isinstance(found := self.columns[column], LabelColumn):
            return np.maximum(size, 1), chance + _CHANCE_CUT * np.maximum(size, 1)
        levels = len(found.levels)
        size = np.minimum(size, levels)
        named = np.clip(np.minimum(size, levels - size), 1, _LONG_LIST)
        subsets = -np.log(levels + 1) - betaln(size + 1, levels - size + 1)
        return named, chance + np.maximum(_CHANCE_CUT * named, subsets)

    def _size(self, column: int, allowed: np.ndarray) -> Any:
        is_labels = isinstance(self.columns[column], LabelColumn)
        return np.count_nonzero(allowed[..., :-1] if is_labels else np.diff(allowed[..., :-1]), -1)

    def _score(self, box: Box) -> float:
        """Less what the best of so many boxes would show by chance, and a toll on long wording."""
        inside = members(box, self.codes)
        value = self.evidence(self.evidence.weights @ inside, self.evidence.weighted @ inside)
        wordings = [self._wording(c, self._size(c, allowed)) for c, allowed in box.items()]
        named, chance = np.sum(wordings, axis=0) if box else (0, 0.0)
        return float(value * _TOLL**named - chance)

    def _proposals(self, rng: np.random.Generator) -> Iterator[Box]:
        everyone = np.arange(self.evidence.losses.size)
        ranks = [
            np.argsort(self._by_mean(*self._sums(position, everyone)))
            if isinstance(column, LabelColumn)
            else np.arange(column.n_bins)
            for position, column in enumerate(self.columns)
        ]
        rows = rng.permutation(everyone)[:_TREE_ROWS]
        sample = self.evidence.subset(rows)
        features = np.column_stack(
            [rank[codes[rows]] for rank, codes in zip(ranks, self.codes, strict=True)]
        ).astype(np.float32)
        for number in range(_TREES):
            tree = DecisionTreeRegressor(
                max_depth=MAX_CONDITIONS,
                min_samples_leaf=max(MIN_ROWS, int(_LEAF_SHARE * rows.size)),
                max_features=0.5 if number else None,
                random_state=rng.integers(2**31),
            )
            tree.fit(features, sample.losses, sample.weights)
            yield from _boxes(tree.tree_, ranks, 0, {})

    def _sums(self, column: int, rows: np.ndarray) -> tuple[Any, Any]:
        """The weight and the total loss in each bin."""
        codes, bins = self.codes[column][rows].astype(np.intp), self.columns[column].n_bins
        masses = np.bincount(codes, self.evidence.weights[rows], bins)
        return masses, np.bincount(codes, self.evidence.weighted[rows], bins)

    def _by_mean(self, masses: Floats, totals: Floats) -> np.ndarray:
        """Levels, worst first."""
        return np.argsort(-(totals + _PRIOR_ROWS * self.evidence.mean) / (masses + _PRIOR_ROWS))

    def _polished(self, box: Box, known: dict[Any, Box]) -> Box:
        """``known`` remembers extensions, because different starts soon meet."""
        score = self._score(box)
        for _ in range(_PASSES):
            before = score
            for dropped in [*box, None]:
                rest = {column: allowed for column, allowed in box.items() if column != dropped}
                key = frozenset((column, allowed.tobytes()) for column, allowed in rest.items())
                if key not in known:
                    known[key] = self._extended(rest)
                for trial in (rest, known[key]):
                    if (value := self._score(trial)) > score:
                        box, score = trial, value
            if score <= before:
                break
        return box

    def _extended(self, box: Box) -> Box:
        """With the best further condition, if there is room for one."""
        free = [column for column in range(len(self.columns)) if column not in box]
        if not free or len(box) == MAX_CONDITIONS:
            return box
        rows = np.flatnonzero(members(box, self.codes))
        options = {column: self._best_condition(column, rows) for column in free}
        column = max(free, key=lambda column: options[column][0])
        return box | {column: options[column][1]}

    def _best_condition(self, column: int, rows: np.ndarray) -> tuple[float, np.ndarray]:
        masses, totals = self._sums(column, rows)
        if not isinstance(self.columns[column], LabelColumn):
            options = _ranges(masses, totals, self.evidence)
            values = self._net(
                column, options @ masses, options @ totals, self._size(column, options)
            )
            return float(values.max()), options[np.argmax(values)]
        order, count = self._by_mean(masses, totals), masses.size
        # The worst levels together, then each level alone.
        masses, totals = (np.append(np.cumsum(x[order]), x[:-1]) for x in (masses, totals))
        values = self._net(
            column, masses, totals, np.append(np.arange(1, count + 1), np.ones(count - 1))
        )
        pick, allowed = int(np.argmax(values)), np.zeros(count, bool)
        allowed[order[: pick + 1] if pick < count else pick - count] = True
        return float(values[pick]), allowed

    def _net(self, column: int, masses: Floats, totals: Floats, sizes: Any) -> Floats:
        named, chance = self._wording(column, sizes)
        return np.asarray(self.evidence(masses, totals) * _TOLL**named - chance)


def _ranges(masses: Floats, totals: Floats, evidence: Evidence) -> np.ndarray:
    """The best lower tail, upper tail and band, each with and without the gaps; and the gaps."""
    bins = np.arange(masses.size - 1)
    mass, total = (np.append(0, np.cumsum(values[:-1])) for values in (masses, totals))

    def best_ends(low: int, high: int) -> np.ndarray:
        """The best upper end from ``low``, and the best lower end to ``high``."""
        spans = [np.array([sums - sums[low], sums[high] - sums]) for sums in (mass, total)]
        return np.argmax(evidence(*spans), axis=1)

    below, above = best_ends(0, bins.size)
    band_high, band_low = best_ends(above, below)
    spans = [(0, below), (above, bins.size), (band_low, below), (above, band_high)]
    lows, highs = np.array([*spans, (0, 0), (0, bins.size)]).T[:, :, None]
    inside = (lows <= bins) & (bins < highs)
    flags = (False, True) if masses[-1] else (False,)
    return np.vstack([np.column_stack([inside, np.full(len(inside), gaps)]) for gaps in flags])


def _boxes(tree: Any, ranks: list[np.ndarray], node: int, box: Box) -> Iterator[Box]:
    if box:
        yield box
    if (column := int(tree.feature[node])) >= 0:
        left = ranks[column] <= tree.threshold[node]
        for child, side in ((tree.children_left[node], left), (tree.children_right[node], ~left)):
            yield from _boxes(tree, ranks, child, box | {column: box.get(column, True) & side})
