"""The geometric Wasserstein distance, its geodesics, and smoothness on a graph."""

import math
from typing import Any, Literal, overload

import numpy as np

from gwsolve.arguments.arrays import (
    Floats,
    as_distribution,
    as_tol,
    as_vector,
    require_count,
)
from gwsolve.graph.graph import as_graph
from gwsolve.numerics.measures import inner
from gwsolve.solvers.devices.cpu import Passes
from gwsolve.solvers.geometric.geodesics import Transport

#: Component masses closer than this are equal but for rounding, in single precision too.
_SAME_MASS = 1e-7


@overload
def geometric_distance(
    a: Any, b: Any, graph: Any, *, tol: float = ..., return_gradients: Literal[False] = ...
) -> float: ...
@overload
def geometric_distance(
    a: Any, b: Any, graph: Any, *, tol: float = ..., return_gradients: Literal[True]
) -> tuple[float, Floats, Floats]: ...
def geometric_distance(
    a: Any, b: Any, graph: Any, *, tol: float = 1e-3, return_gradients: bool = False
) -> float | tuple[float, Floats, Floats]:
    """``GW(a, b)``, not squared, to a relative ``tol``. It is not symmetric.

    Its square is the least kinetic energy of a flow that takes ``a`` to ``b`` in unit time along
    the edges of ``graph``, which is a `Graph` or anything that it accepts. ``a`` and ``b`` hold a
    non-negative weight a node, and are normalised for you. Mass may cross empty nodes.
    The distance is infinite where mass would have to move between components.

    With ``return_gradients`` the result is ``(distance, d_a, d_b)``: the gradients of the
    distance's *square* in ``a`` and ``b`` as you gave them, so ``⟨a, d_a⟩ = ⟨b, d_b⟩ = 0``. Their
    mean error, weighted by ``a`` and ``b``, is about ``tol`` of their size. Where ``b`` is 0 the
    slope can be −∞, and ``d_b`` is only very negative. An infinite distance has no gradient, and
    raises a `ValueError`.

    >>> round(geometric_distance([1, 0], [0.25, 0.75], [[0, 1], [1, 0]]), 2)
    1.0
    >>> edge = [[0, 1], [1, 0]]
    >>> geometric_distance([1, 0], [0.25, 0.75], edge, return_gradients=True)[2].round(1)
    array([-3.,  1.])
    """
    transport = _transport(a, b, graph, tol)
    if not return_gradients:
        return (
            math.sqrt(transport.cost() / transport.passes.layout.scale) if transport else math.inf
        )
    transport = _joined(transport)
    layout = transport.passes.layout
    cost, d_source, d_target = transport.gradients()

    def as_given(gradient: Floats, mass: Floats, given: Any) -> Floats:
        centred = (gradient - inner(gradient, mass))[layout.position]
        return centred / layout.scale / float(as_vector(given, "weights").sum())

    d_a, d_b = as_given(d_source, transport.source, a), as_given(d_target, transport.target, b)
    return math.sqrt(cost / layout.scale), d_a, d_b


def geodesic(a: Any, b: Any, graph: Any, n_points: int = 11, *, tol: float = 1e-3) -> Floats:
    """The cheapest path from ``a`` to ``b``: a distribution a row, at evenly spaced times.

    ``a``, ``b`` and ``graph`` are as in `geometric_distance`. The ``n_points`` rows include both
    ends, and ``tol`` is the L1 error allowed in each.

    >>> geodesic([1, 0], [0, 1], [[0, 1], [1, 0]], n_points=3).round(2)
    array([[1.  , 0.  ],
           [0.25, 0.75],
           [0.  , 1.  ]])
    """
    require_count(n_points, "n_points", 2)
    transport = _joined(_transport(a, b, graph, tol))
    return transport.path(n_points)[:, transport.passes.layout.position]


def dirichlet_energy(weights: Any, graph: Any, base_weights: Any = None) -> float:
    """Roughness: ``Σ w_ij (p_i/q_i − p_j/q_j)² / Σ w_ij`` over the edges between present samples.

    ``p`` is ``weights`` and ``q`` is ``base_weights``, uniform by default; both are normalised for
    you. ``w`` holds the conductances of ``graph``. A sample with no base weight is absent.

    >>> dirichlet_energy([0.25, 0.75], [[0, 1], [1, 0]])
    1.0
    """
    size = as_vector(weights, "weights").size
    mass = as_distribution(weights, "weights", size)
    base = as_distribution(base_weights, "base_weights", size)
    graph = as_graph(graph, size)
    if not (present := base > 0).all():
        if (stray := mass * ~present).any():
            raise ValueError(
                f"weights[{np.argmax(stray > 0)}] is positive where base_weights is 0; "
                "an absent sample can have no weight"
            )
        graph, mass, base = graph.subgraph(present), mass[present], base[present]
    layout = graph.layout
    # Each edge rises from one end only, so the Hamiltonian counts it once, halved.
    ratio, ones = (mass / base)[layout.order], np.ones(layout.size)
    energy = Passes(layout).hamiltonian(ratio, ones).energy
    return 4 * energy / (layout.mean_degree * layout.size) if graph.n_edges else 0.0


def _joined(transport: Transport | None) -> Transport:
    if transport is None:
        raise ValueError(
            "no path joins a and b, because they put different mass on a component of the graph; "
            "connect the graph, or rescale each component"
        )
    return transport


def _transport(a: Any, b: Any, graph: Any, tol: float) -> Transport | None:
    tol = as_tol(tol)
    size = as_vector(a, "a").size
    source, target = as_distribution(a, "a", size), as_distribution(b, "b", size)
    layout = as_graph(graph, size).layout
    source, target = source[layout.order], target[layout.order]
    if np.abs(layout.component_sums(source - target)).max() > _SAME_MASS:
        return None
    return Transport(Passes(layout), source, layout.rescaled(target, source), tol)
