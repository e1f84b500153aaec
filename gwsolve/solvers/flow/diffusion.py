"""The flow with entropy, which is stiff wherever a light node sits beside a heavy one."""

import numpy as np
from scipy import sparse

from gwsolve.arguments.arrays import Floats, Indices
from gwsolve.kernels.arcs import jacobian
from gwsolve.kernels.formulas import LIGHTEST
from gwsolve.kernels.threads import over_chunks
from gwsolve.numerics.krylov import bicgstab
from gwsolve.numerics.measures import inner
from gwsolve.solvers.devices.cpu import Passes, Probe, Update
from gwsolve.solvers.scaled import ScaledProblem

#: Past this many of Newton's iterations, a shorter step is cheaper.
_MAX_ITERATIONS = 25
#: A solve takes about 1/√tol steps, so each may leave this share of tol^1.5.
_STEP_SHARE = 0.03
#: The rounding of a sum of masses, and of one loss; and the share of ``tol`` that they may excuse.
_MASS_ROUNDING, _LOSS_ROUNDING, _ROUNDING_SHARE = 1e-14, 1e-16, 1 / 50
#: One iteration leaves a node at least this share of its mass, so that it stays positive.
_LEAST_KEPT = 0.01


class Diffusion:
    """ξ = ℓ − β·log(p/q). Implicit steps are solved by Newton's method."""

    #: Newton's method makes these implicit steps the dearest.
    implicit_from = 300.0

    def __init__(self, scaled: ScaledProblem, entropy: float, tol: float) -> None:
        self.scaled, self.entropy, self.tol = scaled, entropy, tol
        self.passes = scaled.passes
        self.losses, self.base = scaled.uploaded

    def potential(self, mass: Floats) -> Floats:
        return self.passes.potential(self.losses, mass, self.base, self.entropy)

    def probe(self, state: Floats) -> Probe:
        return self.passes.diffusion(self.potential(state), state, self.base, self.entropy)

    def euler(self, state: Floats, dt: float, anchor: Floats, keep: float) -> Update:
        potential = self.potential(state)
        return self.passes.transport(
            potential, state, dt=(1 - keep) * dt, carry=1 - keep, anchor=anchor, keep=keep
        )

    def backward_euler(self, start: Floats, dt: float, guess: Floats) -> Floats | None:
        passes = self.passes
        mass = self._newton(passes.download(start), dt, passes.download(guess))
        return None if mass is None else passes.upload(mass)

    def _newton(self, start: Floats, dt: float, guess: Floats) -> Floats | None:
        """Node-by-node sweeps remove the local nonlinearity; Newton's steps, the slow modes."""
        scaled, floor = self.scaled, LIGHTEST * self.scaled.base
        host = Passes(scaled.layout)
        start, mass = np.maximum(scaled.cleaned(start), floor), np.maximum(guess, floor)
        # Masses are known only as well as ξ/β is, and ξ is rounded relative to the losses.
        rounding = (
            _MASS_ROUNDING + _LOSS_ROUNDING * inner(mass, np.abs(scaled.losses)) / self.entropy
        )
        goal = _STEP_SHARE * self.tol**1.5 + min(rounding, _ROUNDING_SHARE * self.tol)
        change = np.inf
        for _ in range(_MAX_ITERATIONS):
            potential = host.potential(scaled.losses, mass, scaled.base, self.entropy)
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
            residual, _ = host.transport(potential, mass, dt=dt, carry=-1.0, anchor=start, keep=1.0)
            # The step is a contraction in L1, so the residual bounds the error.
            if min(np.abs(residual).sum(), change) <= goal:
                return scaled.layout.rescaled(mass, scaled.base)
            growth = self._newton_change(potential, mass, residual / dt, dt, np.argsort(potential))
            change = inner(np.abs(growth), mass)
            mass = np.clip(mass * np.maximum(1 + growth, _LEAST_KEPT), floor, 1.0)
        return None

    def _newton_change(
        self, potential: Floats, mass: Floats, target: Floats, dt: float, ascending: Indices
    ) -> Floats:
        """The relative change of each mass that cancels the linearised residual."""
        layout = self.scaled.layout
        coupling = np.empty(layout.indices.size)
        diagonal, state = np.empty(mass.size), (potential, mass, self.scaled.base, self.entropy)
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

            neighbours = sparse.diags_array(1 / diagonal) @ layout.matrix(coupling)
            change = spsolve((sparse.eye_array(mass.size) - neighbours).tocsc(), target / diagonal)
        return change
