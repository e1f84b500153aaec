"""Find the potential u whose sweep over unit time delivers a wanted distribution.

Both the worst case with entropy and the distance minimise the convex function
``⟨q, Φ₁(u)⟩ + G(u)``, whose gradient is the sweep's weights less the wanted ones.
The method is L-BFGS, started from a graph Laplacian that approximates the sweep's Hessian.
"""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gwsolve.arguments.arrays import Floats
from gwsolve.errors import ConvergenceError
from gwsolve.numerics.lbfgs import Secant, inverse_hessian_times
from gwsolve.numerics.measures import TINY, inner, l1_distance
from gwsolve.solvers.devices.cpu import Passes
from gwsolve.solvers.geometric.marginals import Marginal
from gwsolve.solvers.geometric.preconditioner import Preconditioner, Swept
from gwsolve.solvers.geometric.sweep import Sweep, cost_at

#: Hard problems take hundreds of steps. So many shortenings leave a step that is only rounding.
_MAX_SWEEPS, _MAX_SHORTENINGS = 2000, 25
#: This many searches in a row, each of this many trials, are creeping up on a jump.
_CREEPING_SEARCHES, _CREEPING_TRIALS = 3, 10
#: Secants kept. Each takes two vectors, and the preconditioner does most of the work.
_MEMORY = 4
#: A search of more steps than this is slow.
QUICK_STEPS = 20
#: Steps are halved at most this much further to get past jumps. Beyond that it is rounding.
_MAX_EXTRA_REFINEMENT = 64
#: A shortfall this small in L1 is the sweep's rounding.
_ROUNDING = 2e-13
#: The last secant may rescale the preconditioner by this much. More would be a kink's doing.
_MOST_RESCALING = 10
#: That takes a second solve, which is spared after a step that left under this share of the slope.
_WELL_SCALED = 0.5
#: On a parabola a shortened step leaves next to no slope. More than this share shows a kink.
_KINK_SLOPE = 0.2
#: A step may multiply a wanted mass by this much, unless holding it back leaves under this share
#: of the gain.
_MOST_GROWTH, _LEAST_GAIN_KEPT = 5, 1 / 4
#: A step past the minimum is kept while the slope has turned by less than this, and the value has
#: risen by no more than the sweep's own error, as a share of the cost.
_OVERSHOOT, _VALUE_NOISE = 0.8, 1e-3
#: Each shortening keeps a share of the step within these.
_LEAST_KEPT, _MOST_KEPT = 0.1, 0.5
#: A mass below this share of the mean shortfall is negligible, and so is one below this floor.
_NEGLIGIBLE_SHARE, _LEAST_MASS = 0.1, 1e-30


class Forecast(NamedTuple):
    """What the next step is expected to do: to the weights in L1, to the cost, and to the value."""

    weights: float
    cost: float
    gain: float
    #: The potential after that step, which is the place to resume from.
    potential: Floats


#: Whether a sweep is near enough to the minimum.
Done = Callable[[Swept, Forecast], bool]


class Dual:
    """Remembers the sweep's curvature, which does not depend on the marginal.

    Once a search has proved slow, it keeps ``slow_memory`` secants.
    """

    def __init__(self, passes: Passes, base: Floats, slow_memory: int = _MEMORY) -> None:
        self.slow_memory = slow_memory
        self.passes, self.base = passes, base
        self.refinement = 1.0
        #: It multiplies every later ``refinement``, so that two runs still differ in their steps.
        self.extra_refinement = 1.0
        self.long_searches = 0
        #: What multiplies the preconditioner, and whether the last step showed that to be off.
        self.scale, self.is_off_scale = 1.0, False
        self.pairs: deque[tuple[Floats, Floats]] = deque(maxlen=_MEMORY)

    def sweep(self, potential: Floats) -> Swept:
        potential = potential - self.passes.layout.component_maxima(potential)
        refinement = self.refinement * self.extra_refinement
        sweep = Sweep.starting(self.passes, self.base, potential, refinement)
        sweep.run_to(1.0)
        passes, end = self.passes, sweep.point
        mass, occupancy = sweep.occupancy()
        weights = passes.layout.cleaned(mass, self.base)
        return Swept(
            potential,
            weights,
            cost=cost_at(end),
            level=end.probe.level,
            end=passes.download(end.state),
            occupancy=np.abs(occupancy),
            smooth=sweep.is_smooth,
        )

    def minimise(self, marginal: Marginal, potential: Floats, done: Done) -> tuple[Swept, Forecast]:
        swept = self.sweep(potential)
        value, wanted = marginal.at(swept.potential)
        for count in range(_MAX_SWEEPS):
            if count == QUICK_STEPS:
                self.pairs = deque(self.pairs, self.slow_memory)
            # Rounding leaves a net shortfall, which no potential can make up.
            shortfall = wanted - swept.weights
            shortfall -= self.passes.layout.rescaled(wanted, shortfall)
            preconditioner = self._preconditioner(marginal, swept, wanted)
            step = self._quasi_newton(preconditioner, shortfall)
            step = self._restrained(marginal, swept, wanted, step)
            change = shortfall - preconditioner.marginal_hessian(step)
            forecast = Forecast(
                weights=preconditioner.error(shortfall),
                cost=2 * inner(swept.potential, change),
                gain=inner(step, shortfall),
                potential=swept.potential + step,
            )
            if done(swept, forecast) or np.abs(shortfall).sum() <= _ROUNDING:
                return swept, forecast
            del preconditioner, change, shortfall
            swept, value, wanted = self._search(marginal, swept, value, step, forecast.gain)
        raise ConvergenceError("the dual problem did not settle; raise tol")

    def _preconditioner(self, marginal: Marginal, swept: Swept, wanted: Floats) -> Preconditioner:
        # The recursion adds old responses to the shortfall, so a node that has since emptied
        # must not have more resistance than suits them.
        responses = (np.abs(response) for _, response in self.pairs)
        mass_floor = sum(responses, _negligible(swept, wanted))
        curvature = marginal.curvature(swept.potential, swept.weights, mass_floor)
        return Preconditioner.around(self.passes, swept, wanted, curvature, mass_floor)

    def _restrained(self, marginal: Marginal, swept: Swept, wanted: Floats, step: Floats) -> Floats:
        """Keep light nodes, which the preconditioner barely sees, from spoiling the step."""
        ceiling = _MOST_GROWTH * (np.maximum(swept.weights, wanted) + _negligible(swept, wanted))
        safe = marginal.restrain(swept.potential, step, ceiling)
        shortfall = wanted - swept.weights
        return safe if inner(safe, shortfall) > _LEAST_GAIN_KEPT * inner(step, shortfall) else step

    def _quasi_newton(self, preconditioner: Preconditioner, shortfall: Floats) -> Floats:
        """The L-BFGS step, with the marginal's present curvature in every secant."""
        secants = []
        for move, response in self.pairs:
            response = response + preconditioner.marginal_hessian(move)
            if (curvature := inner(move, response)) > 0:
                secants.append(Secant(move, response, curvature))

        def initial(vector: Floats) -> Floats:
            if secants and self.is_off_scale:
                last = secants[-1]
                scale = last.curvature / (
                    inner(last.response, preconditioner.solve(last.response)) + TINY
                )
                self.scale = min(max(scale, 1 / _MOST_RESCALING), _MOST_RESCALING)
            return (self.scale if secants else 1.0) * preconditioner.solve(vector)

        return inverse_hessian_times(shortfall, secants, initial, inner)

    def _search(
        self, marginal: Marginal, start: Swept, value: float, step: Floats, gain: float
    ) -> tuple[Swept, float, Floats]:
        """Shorten the step until it does not overshoot. Slopes decide: values carry step errors."""
        length = 1.0
        for trial in range(_MAX_SHORTENINGS):
            swept = self.sweep(start.potential + length * step)
            new_value, wanted = marginal.at(swept.potential)
            slope = inner(step, wanted - swept.weights) / gain
            rise = new_value + swept.level - value - start.level
            if slope >= 0 or (slope > -_OVERSHOOT and rise <= _VALUE_NOISE * start.cost):
                self.long_searches = self.long_searches + 1 if trial >= _CREEPING_TRIALS else 0
                if self.long_searches >= _CREEPING_SEARCHES:
                    break
                # A step that overshot shows that the secants mislead, as they do across a kink.
                self.is_off_scale = trial > 0 or abs(slope) > _WELL_SCALED
                # Secants that led over a kink would mislead again.
                if trial and self.pairs and slope > _KINK_SLOPE:
                    self.pairs.clear()
                else:
                    self.pairs.append((length * step, swept.weights - start.weights))
                return swept, new_value, wanted
            length *= min(max(1 / (1 - slope), _LEAST_KEPT), _MOST_KEPT)
        return self._past_jump(marginal, start)

    def _past_jump(self, marginal: Marginal, start: Swept) -> tuple[Swept, float, Floats]:
        """Start again with shorter steps.

        Steps adapt to the potential, so the weights jump, by about their step error, wherever a
        step is added or turns implicit. No search can cross a jump that exceeds the shortfall.
        """
        if self.extra_refinement >= _MAX_EXTRA_REFINEMENT:
            raise ConvergenceError("the dual problem stalled at rounding error; raise tol")
        self.extra_refinement, self.long_searches = 2 * self.extra_refinement, 0
        self.pairs.clear()
        swept = self.sweep(start.potential)
        return swept, *marginal.at(swept.potential)


def _negligible(swept: Swept, wanted: Floats) -> float:
    """A mass that is small beside the present error."""
    return _NEGLIGIBLE_SHARE * l1_distance(swept.weights, wanted) / wanted.size + _LEAST_MASS
