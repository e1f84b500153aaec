"""The flow with entropy, which is stiff wherever a light node sits beside a heavy one."""

import numpy as np
from scipy import sparse

from gwsolve.arrays import Floats, Indices
from gwsolve.kernels import diffusion
from gwsolve.kernels.threads import over_chunks
from gwsolve.solvers.krylov import bicgstab
from gwsolve.solvers.measures import inner
from gwsolve.solvers.stepping import Probe
from gwsolve.solvers.terrain import Terrain

_MAX_ITERATIONS = 25
#: Masses are held above this fraction of the base. Less than this cannot matter in any time
#: that the flow is followed for.
_LIGHTEST = 1e-24


class Diffusion:
    """ξ = ℓ − β·log(p/q). Implicit steps are solved by Newton's method."""

    implicit_from = 300.0

    def __init__(self, terrain: Terrain, entropy: float, tol: float) -> None:
        self.terrain, self.entropy, self.tol = terrain, entropy, tol
        self.passes = terrain.passes
        self.floor = _LIGHTEST * terrain.base

    def potential(self, mass: Floats) -> Floats:
        potential = np.empty(mass.size)
        over_chunks(self._fill_potential, mass.size, mass, potential)
        return potential

    def _fill_potential(self, start: int, stop: int, mass: Floats, potential: Floats) -> None:
        chunk, out = slice(start, stop), potential[start:stop]
        np.divide(mass[chunk], self.terrain.base[chunk], out=out)
        np.log(np.maximum(out, _LIGHTEST, out=out), out=out)
        out *= -self.entropy
        out += self.terrain.height[chunk]

    def probe(self, state: Floats) -> Probe:
        potential, mass = self.potential(state), np.maximum(state, self.floor)
        slope, _ = self.passes.transport(potential, state, 0.0, 1.0, state, 0.0)
        return Probe(slope, float((self._jacobian(potential, mass, None) / mass).max()))

    def euler(self, state: Floats, dt: float, anchor: Floats, keep: float) -> tuple[Floats, float]:
        potential = self.potential(state)
        return self.passes.transport(potential, state, 1 - keep, (1 - keep) * dt, anchor, keep)

    def backward_euler(self, start: Floats, dt: float, guess: Floats) -> Floats | None:
        """Node-by-node sweeps remove the local nonlinearity; Newton's steps, the slow modes."""
        terrain, floor = self.terrain, self.floor
        start, mass = np.maximum(terrain.cleaned(start), floor), np.maximum(guess, floor)
        # Masses are known only as well as ξ/β is, and ξ is rounded relative to the heights.
        rounding = 1e-14 - 1e-16 * inner(mass, terrain.height) / self.entropy
        goal, change = 0.03 * self.tol**1.5 + min(rounding, self.tol / 50), np.inf
        for _ in range(_MAX_ITERATIONS):
            potential = self.potential(mass)
            diffusion.settle_nodes(
                *self.passes.arcs,
                np.argsort(-mass),
                start,
                dt,
                self.entropy,
                floor,
                potential,
                mass,
            )
            residual, _ = self.passes.transport(potential, mass, -1.0, dt, start, 1.0)
            # The step is a contraction in L1, so the residual bounds the error.
            if min(np.abs(residual).sum(), change) <= goal:
                return terrain.layout.rescaled(mass, terrain.base)
            growth = self._newton_change(potential, mass, residual / dt, dt, np.argsort(potential))
            change = inner(np.abs(growth), mass)
            mass = np.clip(mass * np.maximum(1 + growth, 0.01), floor, 1.0)
        return None

    def _jacobian(self, potential: Floats, mass: Floats, coupling: Floats | None) -> Floats:
        diagonal = np.empty(mass.size)
        arguments = (*self.passes.arcs, potential, mass, self.entropy, diagonal, coupling)
        over_chunks(diffusion.flow_jacobian, mass.size, *arguments)
        return diagonal

    def _newton_change(
        self, potential: Floats, mass: Floats, target: Floats, dt: float, ascending: Indices
    ) -> Floats:
        """The relative change of each mass that cancels the linearised residual."""
        layout = self.terrain.layout
        coupling = np.empty(layout.indices.size)
        diagonal = self._jacobian(potential, mass, coupling) + mass / dt
        arrays = (layout.offsets, layout.indices, coupling, diagonal)

        def apply(vector: Floats) -> Floats:
            out = np.empty(mass.size)
            over_chunks(diffusion.apply_jacobian, mass.size, *arrays, vector, out)
            return out

        def precondition(vector: Floats) -> Floats:
            solution = np.zeros(mass.size)
            diffusion.gauss_seidel(*arrays, ascending, vector, solution)
            return solution

        change = bicgstab(apply, precondition, target)
        if change is None:
            from scipy.sparse.linalg import spsolve

            scaled = sparse.eye_array(mass.size) - sparse.diags_array(1 / diagonal) @ layout.matrix(
                coupling
            )
            change = spsolve(scaled.tocsc(), target / diagonal)
        return change
