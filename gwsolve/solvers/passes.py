"""The gather passes on one graph, as whole-vector operations."""

import numpy as np

from gwsolve.arrays import Floats, Indices
from gwsolve.graph.layout import Layout
from gwsolve.kernels import passes, vectors
from gwsolve.kernels.threads import over_chunks


class Passes:
    """Everything that an explicit step does to its state."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.size = layout.size
        self.arcs = layout.arcs

    def hamiltonian(self, potential: Floats, base: Floats) -> tuple[Floats, float, list[float]]:
        """H(φ); the largest rate; and ⟨q, rate²⟩, ⟨q, H⟩, ⟨q, φ⟩."""
        out = np.empty(self.size)
        parts = over_chunks(passes.hamiltonian, self.size, *self.arcs, potential, base, out)
        fastest, *sums = zip(*parts, strict=True)
        return out, max(fastest), [sum(field) for field in sums]

    def climb(
        self, potential: Floats, dt: float, anchor: Floats, keep: float
    ) -> tuple[Floats, float]:
        """keep·anchor + (1 − keep)·(φ + dt·H(φ)), and the largest rate."""
        out = np.empty(self.size)
        rates = over_chunks(passes.climb, self.size, *self.arcs, potential, dt, anchor, keep, out)
        return out, max(rates)

    def transport(
        self, potential: Floats, mass: Floats, carry: float, dt: float, anchor: Floats, keep: float
    ) -> tuple[Floats, float]:
        """keep·anchor + carry·p + dt·(net inflow of p), and the largest rate."""
        out = np.empty(self.size)
        rates = over_chunks(
            passes.transport, self.size, *self.arcs, potential, mass, carry, dt, anchor, keep, out
        )
        return out, max(rates)

    def combine(self, a: float, x: Floats, b: float, y: Floats) -> Floats:
        out = np.empty(self.size)
        over_chunks(vectors.combine, self.size, a, x, b, y, out)
        return out


def take(values: Floats, index: Indices) -> Floats:
    out = np.empty(index.size)
    over_chunks(vectors.take, index.size, values, index, out)
    return out
