"""The flow with entropy, which is stiff wherever a light node sits beside a heavy one."""

import numpy as np
from scipy import sparse

from gwsolve.arguments.arrays import Floats, Indices
from gwsolve.kernels import jacobian
from gwsolve.kernels.formulas import LIGHTEST
from gwsolve.kernels.threads import over_chunks
from gwsolve.numerics.krylov import bicgstab
from gwsolve.numerics.measures import inner
from gwsolve.solvers.devices.cpu import Passes
from gwsolve.solvers.ode.stepping import Probe
from gwsolve.solvers.terrain import Terrain

_MAX_ITERATIONS = 25


class Diffusion:
    """ξ = ℓ − β·log(p/q). Implicit steps are solved by Newton's method."""

    implicit_from = 300.0

    def __init__(self, terrain: Terrain, entropy: float, tol: float) -> None:
        self.terrain, self.entropy, self.tol = terrain, entropy, tol
        self.passes = terrain.passes
        self.height, self.base = terrain.uploaded

    def potential(self, mass: Floats) -> Floats:
        return self.passes.potential(self.height, mass, self.base, self.entropy)

    def probe(self, state: Floats) -> Probe:
        potential = self.potential(state)
        slope, _ = self.passes.transport(potential, state, 0.0, 1.0, state, 0.0)
        return Probe(slope, self.passes.stiffness(potential, state, self.base, self.entropy))

    def euler(self, state: Floats, dt: float, anchor: Floats, keep: float) -> tuple[Floats, float]:
        potential = self.potential(state)
        return self.passes.transport(potential, state, 1 - keep, (1 - keep) * dt, anchor, keep)

    def backward_euler(self, start: Floats, dt: float, guess: Floats) -> Floats | None:
        passes = self.passes
        mass = self._newton(passes.download(start), dt, passes.download(guess))
        return None if mass is None else passes.upload(mass)

    def _newton(self, start: Floats, dt: float, guess: Floats) -> Floats | None:
        """Node-by-node sweeps remove the local nonlinearity; Newton's steps, the slow modes."""
        terrain, floor = self.terrain, LIGHTEST * self.terrain.base
        host = Passes(terrain.layout)
        start, mass = np.maximum(terrain.cleaned(start), floor), np.maximum(guess, floor)
        # Masses are known only as well as ξ/β is, and ξ is rounded relative to the heights.
        rounding = 1e-14 + 1e-16 * inner(mass, np.abs(terrain.height)) / self.entropy
        goal, change = 0.03 * self.tol**1.5 + min(rounding, self.tol / 50), np.inf
        for _ in range(_MAX_ITERATIONS):
            potential = host.potential(terrain.height, mass, terrain.base, self.entropy)
            jacobian.settle_nodes(
                *self.passes.arcs,
                np.argsort(-mass),
                start,
                dt,
                self.entropy,
                floor,
                potential,
                mass,
            )
            residual, _ = host.transport(potential, mass, -1.0, dt, start, 1.0)
            # The step is a contraction in L1, so the residual bounds the error.
            if min(np.abs(residual).sum(), change) <= goal:
                return terrain.layout.rescaled(mass, terrain.base)
            growth = self._newton_change(potential, mass, residual / dt, dt, np.argsort(potential))
            change = inner(np.abs(growth), mass)
            mass = np.clip(mass * np.maximum(1 + growth, 0.01), floor, 1.0)
        return None

    def _newton_change(
        self, potential: Floats, mass: Floats, target: Floats, dt: float, ascending: Indices
    ) -> Floats:
        """The relative change of each mass that cancels the linearised residual."""
        layout = self.terrain.layout
        coupling = np.empty(layout.indices.size)
        diagonal, state = np.empty(mass.size), (potential, mass, self.terrain.base, self.entropy)
        over_chunks(jacobian.flow_jacobian, mass.size, *layout.arcs, *state, diagonal, coupling)
        diagonal += mass / dt
        arrays = (layout.offsets, layout.indices, coupling, diagonal)

        def apply(vector: Floats) -> Floats:
            out = np.empty(mass.size)
            over_chunks(jacobian.apply_jacobian, mass.size, *arrays, vector, out)
            return out

        def precondition(vector: Floats) -> Floats:
            solution = np.zeros(mass.size)
            jacobian.gauss_seidel(*arrays, ascending, vector, solution)
            return solution

        change = bicgstab(apply, precondition, target)
        if change is None:
            from scipy.sparse.linalg import spsolve

            scaled = sparse.eye_array(mass.size) - sparse.diags_array(1 / diagonal) @ layout.matrix(
                coupling
            )
            change = spsolve(scaled.tocsc(), target / diagonal)
        return change
