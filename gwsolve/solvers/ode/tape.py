"""The forward states that the backward pass needs, in a bounded number of vectors."""

import copy
import math
from collections.abc import Iterator
from itertools import islice

from gwsolve.arguments.arrays import Floats
from gwsolve.solvers.ode.stepping import (
    SDIRK_DIAGONAL,
    Move,
    Point,
    Step,
    explicit_stages,
    take_step,
)

#: Vectors kept while sweeping forward, and again while replaying. A frugal tape keeps half.
_VECTORS = 20
#: Small problems keep more, up to this many bytes each way.
_SMALL_BYTES = 1 << 24


class Tape:
    """Keeps every stage while they fit; then evenly spaced checkpoints, and replays from those."""

    def __init__(self, start: Point, frugal: bool = False) -> None:
        self.system = start.system
        self.slots = max(
            _VECTORS // 2 if frugal else _VECTORS, _SMALL_BYTES // (8 * start.system.passes.size)
        )
        self.steps: list[Step] = []
        self.times = [start.time]
        self.checkpoints = {0: start.state}
        self.stages: dict[int, list[Floats]] = {}
        self.stride = 1

    def record(self, move: Move) -> None:
        index = len(self.steps)
        self.steps.append(move.step)
        self.times.append(move.end.time)
        if index % self.stride == 0:
            self.checkpoints[index] = move.stages[0]
        self.stages[index] = move.stages
        # Checkpoints may take the room that replaying does not need, and stages what is left.
        room = 2 * self.slots - min(self.stride - 1, self.slots) - len(self.checkpoints)
        while self.stages and (self.stride > 1 or 3 * len(self.stages) > room):
            del self.stages[next(iter(self.stages))]
        if room < 0:
            self.stride *= 2
            self.checkpoints = {i: y for i, y in self.checkpoints.items() if i % self.stride == 0}

    def copy(self) -> "Tape":
        """One that shares the vectors, and can be rewound apart."""
        twin = copy.copy(self)
        twin.steps, twin.times = self.steps.copy(), self.times.copy()
        twin.checkpoints, twin.stages = self.checkpoints.copy(), self.stages.copy()
        return twin

    def rewind(self, count: int) -> Point:
        """Forget all but the first ``count`` steps, of more, and return the point after them."""
        first = count - count % self.stride
        state = self._replay(first, count, self.checkpoints[first])
        del self.steps[count:], self.times[count + 1 :]
        self.checkpoints = {i: y for i, y in self.checkpoints.items() if i <= count}
        self.stages = {i: stages for i, stages in self.stages.items() if i < count}
        return Point(self.system, self.times[count], state)

    def backwards(self) -> Iterator[tuple[Step, list[Floats]]]:
        """Each step with its stages, last first."""
        count, end = len(self.steps), None
        for first in reversed(range(0, count, self.stride)):
            for index, state in self._reverse(first, min(first + self.stride, count)):
                yield self.steps[index], self.stages.get(index) or self._stages(index, state, end)
                end = state if index and self.steps[index - 1].implicit else None

    def _reverse(self, first: int, stop: int) -> Iterator[tuple[int, Floats]]:
        """Binomial checkpointing (Griewank, 1992) over one stretch between checkpoints."""
        held = [(first, self.checkpoints[first])]
        while held:
            index, state = held[-1]
            free = self.slots - len(held)
            if stop - index > 1:
                ahead = index + _stride(stop - index, free)
                held.append((ahead, self._replay(index, ahead, state)))
                continue
            held.pop()
            stop = index
            yield index, state

    def _stages(self, index: int, state: Floats, end: Floats | None) -> list[Floats]:
        if self.steps[index].implicit:
            if end is None:
                return self._retake(index, state)[0]
            middle = self.system.backward_euler(state, SDIRK_DIAGONAL * self.steps[index].dt, state)
            assert middle is not None, "a step that was taken once can be taken again"
            return [state, middle, end]
        stages = explicit_stages(Point(self.system, self.times[index], state), self.steps[index].dt)
        return [stage.state for stage in islice(stages, 4)]

    def _retake(self, index: int, state: Floats) -> tuple[list[Floats], Floats]:
        move = take_step(Point(self.system, self.times[index], state), self.steps[index])
        assert move is not None, "a step that was taken once can be taken again"
        return move.stages, move.end.state

    def _replay(self, first: int, stop: int, state: Floats) -> Floats:
        for index in range(first, stop):
            state = self._retake(index, state)[1]
        return state


def _stride(length: int, free: int) -> int:
    """How far to advance so that ``length`` steps reverse in ``free`` vectors, replaying least."""
    if free <= 1:
        return length - 1
    repeats = 1
    while math.comb(free + repeats, free) < length:
        repeats += 1
    return min(math.comb(free + repeats - 1, free), length - 1)
