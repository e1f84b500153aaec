"""The gather passes on one graph, as whole-vector operations."""

from typing import NamedTuple

import numpy as np

from gwsolve.arguments.arrays import Floats, Indices
from gwsolve.graph.layout import Layout
from gwsolve.kernels import vectors
from gwsolve.kernels.arcs import gather, jacobian, paired
from gwsolve.kernels.simd.lanes import WIDTH
from gwsolve.kernels.threads import over_chunks
from gwsolve.numerics import measures
from gwsolve.runtime.caching import cached_property


class Probe(NamedTuple):
    """The derivative at a state, and the largest rate there, which limits explicit steps.

    For the sweep, ``square_rate`` is ⟨q, rate²⟩, ``energy`` ⟨q, H⟩ and ``level`` ⟨q, φ⟩.
    """

    slope: Floats
    fastest: float
    square_rate: float = 0.0
    energy: float = 0.0
    level: float = 0.0


class Update(NamedTuple):
    """A new state, and the largest rate at the old one."""

    state: Floats
    fastest: float


class Passes:
    """Everything that an explicit step does to its state, which is uploaded first."""

    #: Whether passes wait in a queue, so that reading a number from one is a blocking copy.
    is_queued = False

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.size = layout.size
        self.arcs = layout.arcs

    def upload(self, values: Floats) -> Floats:
        return values

    def download(self, state: Floats) -> Floats:
        return state

    def foresee(self, state: Floats) -> None:
        """Queue the distances that will probably be asked of a new state."""

    def hamiltonian(self, potential: Floats, base: Floats) -> Probe:
        """H(φ), with the sweep's sums."""
        out = np.empty(self.size)
        parts = over_chunks(gather.hamiltonian, self.size, *self.arcs, potential, base, out)
        fastest, *sums = zip(*parts, strict=True)
        return Probe(out, max(fastest), *map(sum, sums))

    def euler_step(self, potential: Floats, dt: float, anchor: Floats, keep: float) -> Update:
        """keep·anchor + (1 − keep)·(φ + dt·H(φ))."""
        out = np.empty(self.size)
        arguments = (potential, dt, anchor, keep, out)
        return Update(out, max(over_chunks(gather.euler_step, self.size, *self.arcs, *arguments)))

    def transport(
        self,
        potential: Floats,
        mass: Floats,
        *,
        dt: float,
        carry: float = 1.0,
        anchor: Floats | None = None,
        keep: float = 0.0,
    ) -> Update:
        """carry·p + dt·(net inflow of p, up the potential) + keep·anchor."""
        return self._transport(potential, mass, carry, dt, mass if anchor is None else anchor, keep)

    def net_inflow(self, potential: Floats, mass: Floats) -> Probe:
        return Probe(*self.transport(potential, mass, dt=1.0, carry=0.0))

    def _transport(self, *arguments: Floats | float) -> Update:
        out = np.empty(self.size)
        rates = over_chunks(gather.transport, self.size, *self.arcs, *arguments, out)
        return Update(out, max(rates))

    def diffusion(self, potential: Floats, mass: Floats, base: Floats, entropy: float) -> Probe:
        """The net inflow with entropy, and the largest rate at which a mass relaxes."""
        arguments = (potential, mass, base, entropy, out := np.empty(self.size))
        return Probe(out, max(over_chunks(jacobian.diffusion, self.size, *self.arcs, *arguments)))

    def potential(self, losses: Floats, mass: Floats, base: Floats, entropy: float) -> Floats:
        """`formulas.entropic_potential` at every node."""
        out = np.empty(self.size)
        over_chunks(paired.potentials, self.size, losses, mass, base, entropy, out)
        return out

    def diffusion_step(
        self,
        losses: Floats,
        mass: Floats,
        base: Floats,
        entropy: float,
        dt: float,
        anchor: Floats,
        keep: float,
    ) -> Update:
        """keep·anchor + (1 − keep)·(p + dt·(net inflow of p, up that potential))."""
        over_chunks(paired.pair_up, self.size, losses, mass, base, entropy, self._pairs)
        arguments = (self._pairs, dt, anchor, keep, out := np.empty(self.size))
        return Update(out, max(over_chunks(paired.transport, self.size, *self.arcs, *arguments)))

    @cached_property
    def _pairs(self) -> Floats:
        return np.empty((self.size + WIDTH, 2))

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
