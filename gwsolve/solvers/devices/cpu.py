"""The gather passes on one graph, as whole-vector operations."""

import numpy as np

from gwsolve.arguments.arrays import Floats, Indices
from gwsolve.graph.layout import Layout
from gwsolve.kernels import jacobian, passes, vectors
from gwsolve.kernels.formulas import LIGHTEST
from gwsolve.kernels.threads import over_chunks
from gwsolve.numerics import measures


class Passes:
    """Everything that an explicit step does to its state, which is uploaded first."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.size = layout.size
        self.arcs = layout.arcs

    def upload(self, values: Floats) -> Floats:
        return values

    def download(self, state: Floats) -> Floats:
        return state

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

    def stiffness(self, potential: Floats, mass: Floats, base: Floats, entropy: float) -> float:
        """The largest rate at which a mass relaxes, in the flow with entropy."""
        return max(
            over_chunks(jacobian.stiffness, self.size, *self.arcs, potential, mass, base, entropy)
        )

    def potential(self, height: Floats, mass: Floats, base: Floats, entropy: float) -> Floats:
        """`formulas.entropic_potential` at every node, by NumPy, whose logarithm runs in SIMD."""
        out = np.empty(self.size)

        def fill(start: int, stop: int) -> None:
            chunk = np.divide(mass[start:stop], base[start:stop], out=out[start:stop])
            np.log(np.maximum(chunk, LIGHTEST, out=chunk), out=chunk)
            vectors.combine(start, stop, 1.0, height, -entropy, out, out)

        over_chunks(fill, self.size)
        return out

    def l1_distance(self, x: Floats, y: Floats) -> float:
        return measures.l1_distance(x, y)

    def chi_square(self, mass: Floats, base: Floats) -> float:
        return measures.chi_square(mass, base)

    def combine(self, a: float, x: Floats, b: float, y: Floats) -> Floats:
        out = np.empty(self.size)
        over_chunks(vectors.combine, self.size, a, x, b, y, out)
        return out


def take(values: Floats, index: Indices) -> Floats:
    out = np.empty(index.size)
    over_chunks(vectors.take, index.size, values, index, out)
    return out
