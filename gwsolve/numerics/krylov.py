"""Rough linear solves for Newton-like steps.

SciPy's versions sum through BLAS, so their answers would change with the number of threads.
"""

from collections.abc import Callable

import numpy as np

from gwsolve.arguments.arrays import Floats
from gwsolve.numerics.measures import inner

Operator = Callable[[Floats], Floats]


def conjugate_gradient(
    apply: Operator, diagonal: Floats, target: Floats, reduction: float, steps: int = 300
) -> Floats:
    """For a positive definite operator. Even a cut-short solve is a descent direction."""
    solution = np.zeros(target.size)
    residual, direction = target.copy(), target / diagonal
    size = inner(residual, direction)
    goal = reduction**2 * size
    for _ in range(steps):
        if size <= goal:
            break
        image = apply(direction)
        curvature = inner(direction, image)
        if curvature <= 0:
            break
        solution += size / curvature * direction
        residual -= size / curvature * image
        scaled = residual / diagonal
        size, previous = inner(residual, scaled), size
        direction = scaled + size / previous * direction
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
