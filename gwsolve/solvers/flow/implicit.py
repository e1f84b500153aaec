"""One implicit stage of the flow with entropy: p = start + dt·(net inflow of p), on the CPU."""

import math
from typing import Any

import numpy as np
from scipy import sparse

from gwsolve.arguments.arrays import Floats, Indices
from gwsolve.kernels.arcs import jacobian, settling
from gwsolve.kernels.formulas import LANES, LIGHTEST
from gwsolve.kernels.threads import CHUNK, over_chunks
from gwsolve.numerics.krylov import bicgstab
from gwsolve.numerics.measures import inner
from gwsolve.runtime.caching import cached_property
from gwsolve.solvers.devices.cpu import Passes
from gwsolve.solvers.scaled import ScaledProblem

#: About as many sweeps as Newton's method costs.
_MAX_SWEEPS = 40
#: dt·entropy·degree beyond which diffusion reaches too far in a stage for so few sweeps.
_LONGEST_SWEPT = 8.0
#: Past this many of Newton's iterations, a shorter step is cheaper.
_MAX_ITERATIONS = 25
#: A linear solve leaves this share of the goal. A rougher one puts light nodes on the wrong side
#: of their donors. It reduces its residual by a factor within the next two.
_LINEAR_SHARE, _ROUGHEST, _FINEST = 0.3, 1e-2, 1e-10
#: Krylov steps before a direct solve, which is cheap on few nodes only: this many, plus √n.
_KRYLOV_STEPS = 100
#: The rounding of a sum of masses, and of one loss; and the share of ``tol`` that they may excuse.
_MASS_ROUNDING, _LOSS_ROUNDING, _ROUNDING_SHARE = 1e-14, 1e-16, 1 / 50


class StageSolver:
    """Sweeps over the nodes where those converge quickly, and otherwise Newton's method."""

    def __init__(self, scaled: ScaledProblem, entropy: float, tol: float) -> None:
        self.scaled, self.entropy, self.tol = scaled, entropy, tol
        self.passes, self.floor = Passes(scaled.layout), LIGHTEST * scaled.base

    def solve(self, start: Floats, dt: float, guess: Floats, allowed: float) -> Floats | None:
        """The masses to an ``allowed`` L1 error, or ``None`` where a shorter step is needed."""
        scaled = self.scaled
        start, mass = np.maximum(scaled.cleaned(start), self.floor), np.maximum(guess, self.floor)
        # Masses are known only as well as ξ/β is, and ξ is rounded relative to the losses.
        rounding = (
            _MASS_ROUNDING + _LOSS_ROUNDING * inner(mass, np.abs(scaled.losses)) / self.entropy
        )
        goal = allowed + min(rounding, _ROUNDING_SHARE * self.tol)
        if self._sweeps(start, dt, mass, goal) or self._newton(start, dt, mass, goal):
            return scaled.layout.rescaled(mass, scaled.base)
        return None

    def _potential(self, mass: Floats) -> Floats:
        return self.passes.potential(self.scaled.losses, mass, self.scaled.base, self.entropy)

    def _sweeps(self, start: Floats, dt: float, mass: Floats, goal: float) -> bool:
        """Improve ``mass`` in place, and say whether it met the goal. Likewise `_newton`."""
        if dt * self.entropy * self.scaled.layout.mean_degree > _LONGEST_SWEPT:
            return False
        arguments = (start, dt, self.entropy, self.floor, self._potential(mass), mass)
        before = math.inf
        for remaining in reversed(range(_MAX_SWEEPS)):
            # The stage is a contraction in L1, so what is left unbalanced bounds the error.
            imbalance = sum(self._sweep(turn, *arguments) for turn in range(self._turns))
            if imbalance <= goal:
                return True
            if before < math.inf and imbalance * min(imbalance / before, 1.0) ** remaining > goal:
                break
            before = imbalance
        return False

    @cached_property
    def _turns(self) -> int:
        """No arc joins two chunks that are this many apart, so those can be swept at once."""
        layout = self.scaled.layout
        chunks = np.split(layout.indices, layout.offsets[CHUNK // LANES : -1 : CHUNK // LANES])
        return 1 + max(
            0, *(int(ends.max(initial=0)) // CHUNK - at for at, ends in enumerate(chunks))
        )

    def _sweep(self, turn: int, *arguments: Any) -> float:
        def sweep_one(first: int, stop: int) -> float:
            first += turn * CHUNK
            return settling.sweep_nodes(
                first, min(first + CHUNK, stop), *self.passes.arcs, *arguments
            )

        return sum(over_chunks(sweep_one, self.passes.size, chunk=self._turns * CHUNK))

    def _newton(self, start: Floats, dt: float, mass: Floats, goal: float) -> bool:
        for _ in range(_MAX_ITERATIONS):
            potential = self._potential(mass)
            residual, _ = self.passes.transport(
                potential, mass, dt=dt, carry=-1.0, anchor=start, keep=1.0
            )
            if (imbalance := float(np.abs(residual).sum())) <= goal:
                return True
            capacity, coupling, diagonal = self._linearised(potential, mass, dt)
            reduction = min(max(_LINEAR_SHARE * goal / imbalance, _FINEST), _ROUGHEST)
            growth = self._solve_linear(
                coupling, diagonal, residual / dt, np.argsort(potential), reduction
            )
            # A light node matters by what flows through it, and the donors must have been right.
            is_last = (
                dt * inner(np.abs(growth), capacity) <= goal
                and dt * self._reversed_flux(potential, mass, growth) <= goal
            )
            # In logarithms, a light node stays level with its donor. A gain of orders is linear.
            mass *= np.exp(np.minimum(growth, 1.0)) * np.maximum(growth, 1.0)
            np.clip(mass, self.floor, 1.0, out=mass)
            if is_last:
                return True
        return False

    def _linearised(
        self, potential: Floats, mass: Floats, dt: float
    ) -> tuple[Floats, Floats, Floats]:
        """The capacities, and the coupling and diagonal of the stage's derivative in log p."""
        state = (*self.passes.arcs, potential, mass)
        capacity, diagonal = np.empty(mass.size), np.empty(mass.size)
        coupling = np.zeros(self.scaled.layout.indices.size)
        over_chunks(jacobian.capacities, mass.size, *state, dt, capacity)
        over_chunks(
            jacobian.flow_jacobian, mass.size, *state, capacity, self.entropy, diagonal, coupling
        )
        return capacity, coupling, diagonal + mass / dt

    def _reversed_flux(self, potential: Floats, mass: Floats, growth: Floats) -> float:
        state = (*self.passes.arcs, potential, mass, self.entropy * growth)
        return sum(over_chunks(jacobian.reversed_flux, mass.size, *state))

    def _solve_linear(
        self,
        coupling: Floats,
        diagonal: Floats,
        target: Floats,
        ascending: Indices,
        reduction: float,
    ) -> Floats:
        """The x with diagonal·x − coupling·x = target."""
        layout, size = self.scaled.layout, target.size
        arrays = (layout.offsets, layout.indices, coupling, diagonal)
        entries, rows = layout.n_arcs // 2 + 1, np.zeros(size + 1, np.uint32)
        triangle = jacobian.Triangle(
            ascending.astype(np.uint32), rows, np.empty(entries, np.uint32), np.empty(entries)
        )
        jacobian.fill_triangle(layout.offsets, layout.indices, coupling, triangle)

        def apply(vector: Floats) -> Floats:
            out = np.empty(size)
            over_chunks(jacobian.apply_jacobian, size, *arrays, vector, out)
            return out

        def precondition(vector: Floats) -> Floats:
            jacobian.gauss_seidel(triangle, diagonal, vector, out := np.empty(size))
            return out

        solution = bicgstab(
            apply, precondition, target, reduction, _KRYLOV_STEPS + math.isqrt(size)
        )
        if solution is None:
            from scipy.sparse.linalg import spsolve

            neighbours = sparse.diags_array(1 / diagonal) @ layout.matrix(coupling)
            solution = spsolve((sparse.eye_array(size) - neighbours).tocsc(), target / diagonal)
        return solution
