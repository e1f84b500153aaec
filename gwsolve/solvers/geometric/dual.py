"""Find the potential u whose sweep over unit time delivers a wanted distribution.

Both the worst case with entropy and the distance minimise the convex function
``⟨q, Φ₁(u)⟩ + G(u)``, whose gradient is the sweep's weights less the wanted ones.
The method is L-BFGS, started from a graph Laplacian that approximates the sweep's Hessian.
"""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from gwsolve.arguments.arrays import Floats
from gwsolve.errors import ConvergenceError
from gwsolve.numerics.measures import TINY, inner, l1_distance
from gwsolve.solvers.devices.cpu import Passes
from gwsolve.solvers.geometric.preconditioner import Network, Swept
from gwsolve.solvers.geometric.sweep import Sweep, cost_at

_MAX_SWEEPS = 2000
_MAX_SHORTENINGS = 25
#: This many searches in a row, each of this many trials, are creeping up on a jump.
_CREEPING_SEARCHES, _CREEPING_TRIALS = 3, 10
_MEMORY = 4
#: Steps are halved at most this much further to get past jumps. Beyond that it is rounding.
_MAX_EXTRA_REFINEMENT = 64
_ROUNDING = 2e-13


class Demand(Protocol):
    """The term G."""

    def at(self, potential: Floats) -> tuple[float, Floats]:
        """G(u), and the wanted distribution −∇G(u)."""

    def curvature(self, potential: Floats, weights: Floats, extra: Floats | float) -> Floats:
        """The diagonal of G's Hessian between the wanted masses and ``weights``, plus ``extra``."""

    def restrain(self, potential: Floats, step: Floats, ceiling: Floats) -> Floats:
        """The step, cut short wherever it would lift a wanted mass above ``ceiling``."""


class Forecast(NamedTuple):
    """What the next step is expected to do: to the weights in L1, to the cost, and to the value."""

    weights: float
    cost: float
    gain: float
    #: The potential after that step, which is the place to resume from.
    potential: Floats


class Dual:
    """Remembers the sweep's curvature, which does not depend on the demand."""

    def __init__(self, passes: Passes, base: Floats) -> None:
        self.passes, self.base = passes, base
        self.refinement = 1.0
        #: It multiplies every later ``refinement``, so that two runs still differ in their steps.
        self.extra_refinement = 1.0
        self.long_searches = 0
        self.pairs: deque[tuple[Floats, Floats]] = deque(maxlen=_MEMORY)

    def sweep(self, potential: Floats) -> Swept:
        potential = potential - self.passes.layout.component_maxima(potential)
        refinement = self.refinement * self.extra_refinement
        sweep = Sweep.starting(self.passes, self.base, potential, refinement)
        sweep.run_to(1.0)
        passes, end, steps = (
            self.passes,
            sweep.point,
            [step.dt for step in reversed(sweep.tape.steps)],
        )
        mass = sweep.system.base
        occupancy = passes.combine(steps[0] / 2, mass, 0.0, mass)
        for before, after, mass in zip(steps, [*steps[1:], 0.0], sweep.geodesic(), strict=True):
            occupancy = passes.combine(1.0, occupancy, (before + after) / 2, mass)
        mass, occupancy, final = map(passes.download, (mass, occupancy, end.state))
        weights = passes.layout.cleaned(mass, self.base)
        return Swept(potential, weights, cost_at(end), end.probe.level, final, np.abs(occupancy))

    def minimise(
        self, demand: Demand, potential: Floats, done: Callable[[Swept, Forecast], bool]
    ) -> tuple[Swept, Forecast]:
        swept = self.sweep(potential)
        value, wanted = demand.at(swept.potential)
        for _ in range(_MAX_SWEEPS):
            # Rounding leaves a net shortfall, which no potential can make up.
            shortfall = wanted - swept.weights
            shortfall -= self.passes.layout.rescaled(wanted, shortfall)
            model = self._model(demand, swept, wanted)
            step = self._quasi_newton(model, shortfall)
            step = self._restrained(demand, swept, wanted, step)
            change = shortfall - model.bend(step)
            forecast = Forecast(
                model.error(shortfall),
                2 * inner(swept.potential, change),
                inner(step, shortfall),
                swept.potential + step,
            )
            if done(swept, forecast) or np.abs(shortfall).sum() <= _ROUNDING:
                return swept, forecast
            del model, change, shortfall
            swept, value, wanted = self._search(demand, swept, value, step, forecast.gain)
        raise ConvergenceError("the dual problem did not settle; raise tol")

    def _model(self, demand: Demand, swept: Swept, wanted: Floats) -> Network:
        # The recursion adds old responses to the shortfall, so a node that has since emptied
        # must not have more resistance than suits them.
        responses = (np.abs(response) for _, response in self.pairs)
        stirred = sum(responses, _negligible(swept, wanted))
        curvature = demand.curvature(swept.potential, swept.weights, stirred)
        return Network.around(self.passes, swept, wanted, curvature, stirred)

    def _restrained(self, demand: Demand, swept: Swept, wanted: Floats, step: Floats) -> Floats:
        """Keep light nodes, which the model barely sees, from spoiling the step."""
        ceiling = 5 * (np.maximum(swept.weights, wanted) + _negligible(swept, wanted))
        safe = demand.restrain(swept.potential, step, ceiling)
        shortfall = wanted - swept.weights
        return safe if inner(safe, shortfall) > inner(step, shortfall) / 4 else step

    def _quasi_newton(self, model: Network, shortfall: Floats) -> Floats:
        """The two-loop recursion, with the demand's present curvature in every pair."""
        rest, used = shortfall, []
        for move, response in reversed(self.pairs):
            response = response + model.bend(move)
            if (bend := inner(move, response)) > 0:
                share = inner(move, rest) / bend
                rest = rest - share * response
                used.append((move, response, bend, share))
        step = model.solve(rest)
        if used:
            _, response, bend, _ = used[0]
            step *= min(max(bend / (inner(response, model.solve(response)) + TINY), 0.1), 10)
        for move, response, bend, share in reversed(used):
            step += (share - inner(response, step) / bend) * move
        return step

    def _search(
        self, demand: Demand, start: Swept, value: float, step: Floats, gain: float
    ) -> tuple[Swept, float, Floats]:
        """Shorten the step until it does not overshoot. Slopes decide: values carry step errors."""
        length = 1.0
        for trial in range(_MAX_SHORTENINGS):
            swept = self.sweep(start.potential + length * step)
            new_value, wanted = demand.at(swept.potential)
            slope = inner(step, wanted - swept.weights) / gain
            rise = new_value + swept.level - value - start.level
            if slope >= 0 or (slope > -0.8 and rise <= 1e-3 * start.cost):
                self.long_searches = self.long_searches + 1 if trial >= _CREEPING_TRIALS else 0
                if self.long_searches >= _CREEPING_SEARCHES:
                    break
                self.pairs.append((length * step, swept.weights - start.weights))
                return swept, new_value, wanted
            length *= min(max(1 / (1 - slope), 0.1), 0.5)
        return self._past_jump(demand, start)

    def _past_jump(self, demand: Demand, start: Swept) -> tuple[Swept, float, Floats]:
        """Start again with shorter steps.

        Steps adapt to the potential, so the weights jump, by about their step error, wherever a
        step is added or turns implicit. No search can cross a jump that exceeds the shortfall.
        """
        if self.extra_refinement >= _MAX_EXTRA_REFINEMENT:
            raise ConvergenceError("the dual problem stalled at rounding error; raise tol")
        self.extra_refinement, self.long_searches = 2 * self.extra_refinement, 0
        self.pairs.clear()
        swept = self.sweep(start.potential)
        return swept, *demand.at(swept.potential)


def _negligible(swept: Swept, wanted: Floats) -> float:
    """A mass that is small beside the present error."""
    return 0.1 * l1_distance(swept.weights, wanted) / wanted.size + 1e-30
