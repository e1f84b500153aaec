"""The flow with entropy, which is stiff wherever a light node sits beside a heavy one."""

import numpy as np
from scipy import sparse

from gwsolve.arrays import Floats
from gwsolve.kernels import diffusion
from gwsolve.kernels.threads import over_chunks
from gwsolve.solvers.krylov import bicgstab
from gwsolve.solvers.measures import log_ratio
from gwsolve.solvers.stepping import Probe
from gwsolve.solvers.terrain import Terrain

_NEWTON_STEPS = 25
#: Masses are held above this fraction of the base. Less than this cannot matter in any time
#: that the flow is followed for.
_LIGHTEST = 1e-24


class Diffusion:
    """ξ = ℓ − β·log(p/q). Implicit steps are solved by Newton's method."""

    implicit_from = 300.0

    def __init__(self, terrain: Terrain, entropy: float, tol: float) -> None:
        self.terrain, self.entropy, self.tol = terrain, entropy, tol
        self.passes = terrain.passes

    def potential(self, mass: Floats) -> Floats:
        ratio = log_ratio(mass, self.terrain.base)
        return self.passes.combine(1.0, self.terrain.height, -self.entropy, ratio)

    def probe(self, state: Floats) -> Probe:
        potential = self.potential(state)
        slope, _ = self.passes.transport(potential, state, 0.0, 1.0, state, 0.0)
        stiffness = self._jacobian(potential, state, None)
        # A negligible node may overshoot: it is refilled, then drains again.
        stiffness /= np.maximum(state, _LIGHTEST * self.terrain.base)
        return Probe(slope, float(stiffness.max()))

    def euler(self, state: Floats, dt: float, anchor: Floats, keep: float) -> tuple[Floats, float]:
        potential = self.potential(state)
        return self.passes.transport(potential, state, 1 - keep, (1 - keep) * dt, anchor, keep)

    def backward_euler(self, start: Floats, dt: float, guess: Floats) -> Floats | None:
        terrain = self.terrain
        floor = _LIGHTEST * terrain.base
        start = np.maximum(terrain.cleaned(start), floor)
        mass = np.maximum(guess, floor)
        rounding = 1e-14 * dt * self.entropy * terrain.layout.mean_degree
        for _ in range(_NEWTON_STEPS):
            potential = self.potential(mass)
            residual, _ = self.passes.transport(potential, mass, -1.0, dt, start, 1.0)
            # The step is a contraction in L1, so the residual bounds the error.
            if np.abs(residual).sum() <= 1e-3 * self.tol**1.5 + rounding + 1e-14:
                return terrain.layout.rescaled(mass, terrain.base)
            change = self._newton_change(potential, mass, residual / dt, dt)
            mass = np.maximum(mass * np.maximum(1 + change, 0.01), floor)
        return None

    def _jacobian(self, potential: Floats, mass: Floats, coupling: Floats | None) -> Floats:
        diagonal = np.empty(mass.size)
        arguments = (*self.passes.arcs, potential, mass, self.entropy, diagonal, coupling)
        over_chunks(diffusion.flow_jacobian, mass.size, *arguments)
        return diagonal

    def _newton_change(self, potential: Floats, mass: Floats, target: Floats, dt: float) -> Floats:
        """The relative change of each mass that cancels the linearised residual."""
        layout = self.terrain.layout
        coupling = np.empty(layout.indices.size)
        diagonal = self._jacobian(potential, mass, coupling) + mass / dt
        matrix = layout.matrix(coupling)
        ascending = np.argsort(potential)

        def precondition(vector: Floats) -> Floats:
            solution = np.zeros(mass.size)
            diffusion.gauss_seidel(
                layout.indptr, layout.indices, coupling, diagonal, ascending, vector, solution
            )
            return solution

        change = bicgstab(lambda x: diagonal * x - matrix @ x, precondition, target)
        if change is None:
            from scipy.sparse.linalg import spsolve

            scaled = sparse.eye_array(mass.size) - sparse.diags_array(1 / diagonal) @ matrix
            change = spsolve(scaled.tocsc(), target / diagonal)
        return change
