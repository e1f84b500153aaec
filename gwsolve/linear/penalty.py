"""The elastic-net penalty, in whatever coordinates a model is fitted."""

from typing import NamedTuple

import numpy as np

from gwsolve.arguments.arrays import Floats


class Penalty(NamedTuple):
    """``l1·Σ|w| + ½·l2·Σw²``, for ``w = lengths·parameters``. An intercept's length is 0."""

    lengths: Floats
    l2: float = 0.0
    l1: float = 0.0

    def value(self, parameters: Floats) -> float:
        sizes = np.abs(self.lengths * parameters)
        return float((sizes * (self.l1 + self.l2 / 2 * sizes)).sum())

    @property
    def curvature(self) -> Floats:
        """The diagonal Hessian of the smooth part. Times the parameters, it is the gradient."""
        return self.l2 * self.lengths**2
