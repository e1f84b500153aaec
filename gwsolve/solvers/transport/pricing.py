"""The exact worst case by a cost: ``min_λ λ·radius + Σ_i q_i max_j (ℓ_j − λ·C_ij)``.

Each row holds its best moves at two prices that bracket λ. A row whose two moves agree is settled.
The problem on those moves alone is a selection, which proposes a price, and a search at that price
either finds no better move, which proves it optimal, or narrows the bracket. A sample of the rows
gives the first bracket, so that only about two searches are on all of them.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from gwsolve.arguments.arrays import Floats, Indices
from gwsolve.graph.costs.cost import Cost
from gwsolve.numerics.measures import inner
from gwsolve.problem import Problem, Solution
from gwsolve.solvers.transport.goals import PriceGoal, Sources, Steps, Turn
from gwsolve.solvers.transport.moves import HIGHEST_PRICE, MoveFinder, Moves, finder_for

#: One row in this many guesses the price for them all, unless they are as few as this.
_STRIDE, _FEW = 16, 512
#: The prices that are tried on either side of a guess, in multiples of its doubt.
_RUNGS = np.array([64.0, 16, 4, 1, -1, -4, -16, -64])
#: A move that is better by less than this share of the losses is better only by rounding.
_ROUNDING = 16 * np.finfo(np.float64).eps


def loss_unit(spread: float) -> float:
    """A power of two, so that dividing by it loses nothing, near the range of the losses."""
    return math.ldexp(1.0, min(max(math.frexp(spread)[1], -1000), 1023))


class _Answer(NamedTuple):
    """A source sends ``shares`` of its mass by its ``far`` move, and the rest by the ``near``."""

    price: float
    near: Moves
    far: Moves
    shares: Floats

    @classmethod
    def of(cls, price: float, moves: Moves) -> "_Answer":
        return cls(price, moves, moves, np.zeros(moves.costs.size))


class Market:
    """A problem in units where the losses span about 1, with the means to find its best moves."""

    def __init__(self, problem: Problem, cost: Cost) -> None:
        self.unit = loss_unit(problem.loss_range)
        self.finder = finder_for(cost, problem.losses / self.unit)
        rows = self.finder.order[problem.base[self.finder.order] > 0]
        self.sources = Sources(rows, problem.base[rows])

    def best_moves(self, penalty: float) -> Moves:
        return self.finder.at_price(self.sources.rows, min(penalty / self.unit, HIGHEST_PRICE))

    def at_penalty(self, penalty: float) -> Solution:
        return self._solution(_Answer.of(penalty, self.best_moves(penalty)), penalty)

    def meeting(self, goal: PriceGoal) -> Solution:
        answer = _meet(goal, self.finder, self.sources)
        penalty = math.inf if answer.price == HIGHEST_PRICE else answer.price * self.unit
        return self._solution(answer, penalty)

    def _solution(self, answer: _Answer, penalty: float) -> Solution:
        (rows, masses), size = self.sources, self.finder.losses.size
        amounts = np.append(masses * (1 - answer.shares), masses * answer.shares)
        used = np.flatnonzero(amounts)
        targets, costs = (
            np.append(*pair)[used] for pair in zip(answer.near, answer.far, strict=True)
        )
        plan = sparse.csr_array((amounts[used], (rows[used % rows.size], targets)), (size, size))
        weights = np.asarray(np.bincount(targets, amounts[used], size), np.float64)
        return Solution(weights, inner(amounts[used], costs), penalty, plan=plan)


def _meet(goal: PriceGoal, finder: MoveFinder, sources: Sources) -> _Answer:
    prices = _ladder(goal, finder, sources)
    moves = finder.at_prices(sources.rows, prices)
    rung = prices.size // 2 - 1
    while goal.room(sources, moves(rung)) < 0:
        if rung == 0:
            return _Answer.of(HIGHEST_PRICE, moves(0))
        rung -= 1
    while goal.room(sources, moves(rung + 1)) >= 0:
        if (rung := rung + 1) == prices.size - 1:
            return _Answer.of(0.0, moves(rung))
    bracket = _Bracket(float(prices[rung]), moves(rung), float(prices[rung + 1]), moves(rung + 1))
    return bracket.close(goal, finder, sources)


def _ladder(goal: PriceGoal, finder: MoveFinder, sources: Sources) -> Floats:
    """Falling prices from the highest to 0, of which the middle two probably bracket the goal."""
    rungs = np.empty(0)
    if sources.rows.size > _FEW:
        sampled = slice(_STRIDE // 2, None, _STRIDE)
        rows, masses = sources.rows[sampled].copy(), sources.masses[sampled]
        guess = _meet(goal.on_sample(), finder, Sources(rows, masses / masses.sum())).price
        if 0 < guess < HIGHEST_PRICE:
            with np.errstate(over="ignore"):
                rungs = np.minimum(guess * np.exp(goal.doubt(rows.size) * _RUNGS), HIGHEST_PRICE)
    return np.concatenate([[HIGHEST_PRICE], rungs, [0.0]])


@dataclass
class _Bracket:
    """The best moves at the ``high`` price keep within the goal, and at the ``low`` one pass it."""

    high: float
    near: Moves
    low: float
    far: Moves

    def close(self, goal: PriceGoal, finder: MoveFinder, sources: Sources) -> _Answer:
        while (steps := self._steps(finder.losses)).places.size:
            turn = goal.turn(sources, self.near, steps)
            if not self.low < turn.price < self.high:
                return self._answer(steps, turn)
            found = finder.at_price(sources.rows[steps.places], turn.price)
            if not _improves(found, steps, turn.price, finder.losses):
                return self._answer(steps, turn)
            moves = _replaced(self.near, steps.places, found)
            if goal.room(sources, moves) < 0:
                self.low, self.far = turn.price, moves
            else:
                self.high, self.near = turn.price, moves
        return _Answer.of(self.low, self.near)

    def _steps(self, losses: Floats) -> Steps:
        places = np.flatnonzero(self.far.costs > self.near.costs)
        near, far = (Moves(end.targets[places], end.costs[places]) for end in (self.near, self.far))
        with np.errstate(over="ignore"):
            slopes = (losses[far.targets] - losses[near.targets]) / (far.costs - near.costs)
        return Steps(places, near, far, slopes.clip(self.low, self.high))

    def _answer(self, steps: Steps, turn: Turn) -> _Answer:
        shares = np.zeros(self.near.costs.size)
        shares[steps.places] = np.where(
            steps.prices == turn.price, turn.share, steps.prices > turn.price
        )
        return _Answer(turn.price, self.near, self.far, shares)


def _improves(found: Moves, steps: Steps, price: float, losses: Floats) -> bool:
    reached = losses[found.targets]

    def beats(held: Moves) -> np.ndarray:
        loss = losses[held.targets]
        with np.errstate(over="ignore"):
            margin = reached - loss - price * (found.costs - held.costs)
        return np.asarray(margin > _ROUNDING * (np.abs(reached) + np.abs(loss)))

    return bool((beats(steps.near) & beats(steps.far)).any())


def _replaced(moves: Moves, places: Indices, others: Moves) -> Moves:
    targets, costs = moves.targets.copy(), moves.costs.copy()
    targets[places], costs[places] = others
    return Moves(targets, costs)
