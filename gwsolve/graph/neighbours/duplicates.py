"""Find repeated rows, and spread the links between distinct rows over their copies."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from gwsolve.arguments.arrays import Floats, Indices
from gwsolve.graph.neighbours.rowwise import over_rows
from gwsolve.numerics.ranges import ranges


class Links(NamedTuple):
    """``distance`` may have any shape, because flattening it is wasted on a uniform graph."""

    source: Indices
    target: Indices
    distance: Floats

    @classmethod
    def joined(cls, parts: list["Links"]) -> "Links":
        return cls(*(np.concatenate(field, axis=None) for field in zip(*parts, strict=True)))


@dataclass(frozen=True)
class Copies:
    """Groups of equal rows. Group ``g`` is ``rows[start[g] : start[g] + size[g]]``."""

    rows: Indices
    start: Indices
    size: Indices

    @classmethod
    def of(cls, points: Any) -> "Copies":
        hashes = row_hashes(points)
        count = hashes.size
        if np.diff(np.sort(hashes)).all():
            return cls(np.arange(count), np.arange(count), np.ones(count, dtype=np.intp))
        _, first, group = np.unique(hashes, return_index=True, return_inverse=True)
        size = np.bincount(group)[np.argsort(first)]
        return cls(np.argsort(first[group], kind="stable"), np.cumsum(size) - size, size)

    @property
    def first(self) -> Indices:
        return self.rows[self.start]

    def links(self, distances: Floats, neighbours: Indices, count: int) -> Links:
        """Give every row its ``count`` nearest rows, from the nearest groups of each group."""
        if self.size.size == self.rows.size:
            source = np.repeat(self.rows.astype(np.int32), neighbours.shape[1])
            return Links(source, neighbours.astype(np.int32).ravel(), distances)
        return Links.joined(
            [
                self._within(count),
                self._nearest(distances, neighbours, count),
                self._outward(distances, neighbours, count),
            ]
        )

    def _member(self, group: Indices, rank: Indices) -> Indices:
        return self.rows[self.start[group] + rank % self.size[group]]

    def _within(self, count: int) -> Links:
        """A clique for few copies; for many, a ring with chords of growing length."""
        group, rank = ranges(self.size)
        row, chord = ranges(np.minimum(self.size[group] - 1, count))
        group, rank = group[row], rank[row]
        spare = np.maximum(self.size[group] / 2 - count, 0)
        offset = chord + ((spare + 1) ** (chord / count)).astype(np.intp)
        target = self._member(group, rank + offset)
        return Links(self._member(group, rank), target, np.zeros(row.size))

    def _nearest(self, distances: Floats, neighbours: Indices, count: int) -> Links:
        """Fill the places that a row's own copies leave, taking turns among a group's rows."""
        available = self.size[neighbours]
        filled = self.size[:, None] - 1 + np.cumsum(available, axis=1) - available
        taken = np.clip(count - filled, 0, available).ravel()
        pair, turn = ranges(taken * np.repeat(self.size, neighbours.shape[1]))
        group = pair // max(neighbours.shape[1], 1)
        source = self._member(group, turn // taken[pair])
        target = self._member(neighbours.ravel()[pair], turn + group * count)
        return Links(source, target, distances.ravel()[pair])

    def _outward(self, distances: Floats, neighbours: Indices, count: int) -> Links:
        """Tie groups that fill most of their own places to their surroundings, making no hub."""
        crowded = np.flatnonzero(self.size - 1 > count / 2)
        width = min(neighbours.shape[1], (count + 1) // 2)
        group, other = np.repeat(crowded, width), neighbours[crowded, :width].ravel()
        pair, turn = ranges(np.minimum(self.size[group], 2 * self.size[other]))
        source = self._member(group[pair], turn + 2 * pair)
        target = self._member(other[pair], turn + group[pair])
        return Links(source, target, distances[crowded, :width].ravel()[pair])


def first_copies(points: Any, precision: type = np.float64) -> Indices:
    """For each row, the first row that equals it at this precision."""
    _, first, group = np.unique(
        row_hashes(points, precision), return_index=True, return_inverse=True
    )
    return first[group]


def row_hashes(points: Any, precision: type = np.float64) -> np.ndarray:
    """64 bits a row. Two distinct rows among 10⁷ collide about once in 400,000 data sets."""
    salts = np.random.default_rng(0).integers(1, 2**64, points.shape[1], dtype=np.uint64)
    if sparse.issparse(points):
        mixed = _mix(points.data, salts[points.indices], precision)
        totals = np.concatenate([np.zeros(1, np.uint64), np.cumsum(mixed)])
        return np.diff(totals[points.indptr])
    hashes = over_rows(lambda part: _mix(points[part], salts, precision).sum(axis=1), points.shape)
    return np.concatenate(hashes)


def _mix(values: Floats, salts: np.ndarray, precision: type) -> np.ndarray:
    # Adding zero turns −0.0 into 0.0. The constants are SplitMix64's (Steele, Lea and Flood, 2014).
    bits = np.add(values.astype(precision, copy=False), 0.0, dtype=np.float64).view(np.uint64)
    bits += salts
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits ^= bits >> np.uint64(shift)
        bits *= np.uint64(factor)
    bits ^= bits >> np.uint64(31)
    return bits
