"""The node that stands for a worst case in a cvxpy tree. Importing this loads cvxpy."""

from collections.abc import Callable
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.atoms.affine.wraps import Wrap
from cvxpy.transforms import indicator

from gwsolve.reweighting import Reweighting
from gwsolve.solvers.duals import DualForm


class WorstCaseAtom(Wrap):
    """A solver sees the dual. The value is ``solve(losses.value)``, whatever the dual's variables.

    Those are optimal only where the worst case binds, and unset before a solve.
    """

    def __init__(self, dual: DualForm, losses: Any, solve: Callable[[Any], Reweighting]) -> None:
        self.losses, self.solve = losses, solve
        value = cp.Constant(0.0) + dual.value
        super().__init__(value + indicator(dual.constraints) if dual.constraints else value)

    def name(self) -> str:
        return f"worst_case({self.losses.name()})"

    def copy(self, args: Any = None, id_objects: Any = None) -> Any:
        """cvxpy rebuilds a tree from new arguments to compile it, and needs only the dual then."""
        return self if args is None else args[0]

    def _value_impl(self) -> float | None:
        if (losses := self.losses.value) is None:
            return None
        # A solver's answer may lie just outside the losses' domain.
        return self.solve(losses).objective if np.isfinite(losses).all() else float(np.sum(losses))

    @property
    def grad(self) -> Any:
        if (losses := self.losses.value) is None:
            return dict.fromkeys(self.losses.variables())
        return (self.solve(losses).weights @ self.losses).grad
