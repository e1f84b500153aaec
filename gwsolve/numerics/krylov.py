"""Rough linear solves for Newton-like steps.

SciPy's versions sum through BLAS, so their answers would change with the number of threads.
"""

from collections.abc import Callable

import numpy as np

from gwsolve.arguments.arrays import Floats
from gwsolve.kernels import vectors
from gwsolve.kernels.threads import over_chunks, sum_over_chunks
from gwsolve.numerics.measures import inner

Operator = Callable[[Floats], Floats]


def conjugate_gradient(
    apply: Operator, diagonal: Floats, target: Floats, reduction: float, steps: int = 300
) -> Floats:
    """Reduce the L1 residual, for a positive definite operator. Any stop gives a descent direction.

    The method's own norm would be ruled by the few rows with the least diagonal.
    """
    count = target.size
    solution, residual, scaled = np.zeros(count), target.copy(), target / diagonal
    direction, size, left = scaled.copy(), inner(residual, scaled), float(np.abs(target).sum())
    goal = reduction * left
    for _ in range(steps):
        if left <= goal or size <= 0:
            break
        image = apply(direction)
        curvature = inner(direction, image)
        if curvature <= 0:
            break
        state = (direction, image, diagonal, solution, residual, scaled)
        previous = size
        size, left = sum_over_chunks(vectors.descend, count, size / curvature, *state)
        over_chunks(vectors.combine, count, 1.0, scaled, size / previous, direction, image)
        direction = image
    return solution


def bicgstab(
    apply: Operator,
    precondition: Operator,
    target: Floats,
    reduction: float = 0.01,
    steps: int = 100,
) -> Floats | None:
    """Reduce the L1 residual by van der Vorst's method. ``None`` if it breaks down or stalls."""
    solution = np.zeros(target.size)
    residual = direction = target
    goal, overlap = reduction * np.abs(target).sum(), inner(target, target)
    try:
        for _ in range(steps):
            image = apply(update := precondition(direction))
            length = overlap / inner(target, image)
            solution += length * update
            residual = residual - length * image
            if np.abs(residual).sum() <= goal:
                return solution
            smoothed = apply(update := precondition(residual))
            damping = inner(smoothed, residual) / inner(smoothed, smoothed)
            solution += damping * update
            residual = residual - damping * smoothed
            overlap, previous = inner(target, residual), overlap
            direction = residual + overlap / previous * length / damping * (
                direction - damping * image
            )
    except ZeroDivisionError:
        pass
    return None
