"""Rows divided into parts: the groups that move together, or the strata that keep their mass."""

from dataclasses import dataclass

import numpy as np

from gwsolve.arguments.arrays import Floats, Indices


@dataclass(frozen=True, eq=False)
class Partition:
    """Row ``i`` is in part ``codes[i]``, and holds ``shares[i]`` of that part's ``masses``."""

    codes: Indices
    masses: Floats
    shares: Floats
    #: One row of each part.
    members: Indices

    @classmethod
    def of(cls, codes: Indices, base: Floats) -> "Partition":
        """From codes from 0 up, of which some may be unused. A part of no mass has even shares."""
        codes = (np.cumsum(np.bincount(codes) > 0) - 1)[codes]
        masses = np.asarray(np.bincount(codes, base), np.float64)
        members = np.empty(masses.size, np.intp)
        members[codes] = np.arange(codes.size)
        sizes = base if masses.all() else np.where(masses[codes] > 0, base, 1.0)
        totals = masses if sizes is base else np.bincount(codes, sizes)
        return cls(codes, masses, sizes / totals[codes], members)

    @property
    def count(self) -> int:
        return self.masses.size

    def sums(self, values: Floats) -> Floats:
        return np.asarray(np.bincount(self.codes, values, self.count), np.float64)

    def means(self, values: Floats) -> Floats:
        """Taken about one member's value, so that a constant part's mean is exact."""
        anchors = values[self.members]
        return anchors + self.sums(self.shares * (values - anchors[self.codes]))

    def maxima(self, values: Floats) -> Floats:
        largest = values[self.members]
        np.maximum.at(largest, self.codes, values)
        return largest

    def divided(self, totals: Floats) -> Floats:
        """Each part's total, shared among its rows as their base weights are."""
        return totals[self.codes] * self.shares

    def rescaled(self, weights: Floats) -> Floats:
        """``weights``, scaled so that each part has its base mass."""
        sums = np.where(self.masses > 0, self.sums(weights), 1.0)
        return weights * (self.masses / sums)[self.codes]
