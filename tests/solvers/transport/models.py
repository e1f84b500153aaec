"""Generated transport problems, and their definitions in SciPy and cvxpy."""

from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
from scipy import sparse
from scipy.optimize import linprog
from scipy.spatial.distance import cdist
from scipy.special import softmax

import gwsolve as gw

KINDS = ("dense", "sparse", "tree", "products")


class Instance(NamedTuple):
    """``matrix`` is ``cost`` written out, with ``inf`` between strata."""

    losses: np.ndarray
    base: np.ndarray
    cost: Any
    hold: Any
    matrix: np.ndarray

    def solve(self, rule, **options):
        given = {"cost": self.cost, "base_weights": self.base, "hold": self.hold}
        return gw.reweight(self.losses, rule, **given | options)


def instance(kind, seed, size):
    """By turns with tied costs and losses, duplicates, forbidden moves, empty rows and strata."""
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(size, 20 if kind == "products" else 1 + (size >= 120) * seed % 2))
    if seed % 3 == 0:
        points = points.round(1)[rng.integers(size, size=size)]
    smooth = np.sin(2 * points[:, 0]) + points[:, -1]
    losses = [rng.normal(size=size), smooth, rng.integers(2, size=size), smooth.round()][seed % 4]
    base = rng.integers(0, 4, size) + np.eye(size)[0] if seed % 5 < 2 else np.ones(size)
    power = (2, 1, 2, 0.5, 3, 1.7, 2)[seed % 7]
    matrix, cost = cdist(points, points) ** power, gw.PointCloud(points, power)
    if kind in ("dense", "sparse"):
        matrix = (matrix * rng.uniform(0.5, 2, matrix.shape)).round(1 + seed % 2 * 9)
        matrix[rng.random(matrix.shape) < (0.8 if kind == "sparse" else 0.3 * (seed % 2))] = np.inf
        np.fill_diagonal(matrix, 0)
        ends = np.nonzero(matrix < np.inf)
        cost = sparse.coo_array((matrix[ends], ends)) if kind == "sparse" else matrix.copy()
    hold = rng.integers(3, size=size) if seed % 6 in (1, 2) else None
    if hold is not None:
        matrix[hold[:, None] != hold] = np.inf
    return Instance(losses.astype(float), base / base.sum(), cost, hold, matrix)


def linear_program(case, radius=None, penalty=0.0):
    # HiGHS takes a tiny cost for none.
    is_open = case.matrix == 0 if radius == 0 else case.matrix < np.inf
    rows, columns = np.nonzero(is_open & (case.losses >= case.losses[:, None]))
    costs = case.matrix[rows, columns]
    sums = sparse.csr_array((np.ones(rows.size), (rows, np.arange(rows.size))))
    budget = {} if radius is None else {"A_ub": costs[None], "b_ub": [radius]}
    return -linprog(penalty * costs - case.losses[columns], A_eq=sums, b_eq=case.base, **budget).fun


def tilted_plan(case, epsilon, penalty):
    with np.errstate(divide="ignore"):
        logits = np.log(case.base) - case.matrix / epsilon + case.losses / penalty
    logits[case.base == 0] = 0
    return case.base[:, None] * softmax(logits, axis=1)


def entropic_program(case, epsilon, radius):
    reference = tilted_plan(case, epsilon, np.inf)
    rows, columns = np.nonzero(reference)
    plan = cp.Variable(rows.size, nonneg=True)
    constraints = [cp.sum(plan[rows == row]) == case.base[row] for row in np.unique(rows)]
    spent = -cp.sum(cp.entr(plan)) - plan @ np.log(reference[rows, columns])
    program = cp.Problem(cp.Maximize(plan @ case.losses[columns]), [*constraints, spent <= radius])
    return program.solve(cp.CLARABEL, max_step_fraction=0.8)
