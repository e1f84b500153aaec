"""Problems, and answers to them from SciPy's ODE solvers, which share no code with the package."""

import numpy as np
from scipy import sparse
from scipy.integrate import solve_ivp

import gwsolve as gw

EDGE = [[0, 1], [1, 0]]


def l1(first, second):
    return np.abs(np.asarray(first) - np.asarray(second)).sum()


def cloud(size, seed=0, dimensions=2, neighbours=5):
    """A neighbour graph, and smooth losses plus noise on it."""
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(size, dimensions))
    losses = np.sin(2 * points[:, 0]) + 0.5 * rng.normal(size=size)
    return gw.knn_graph(points, neighbours), losses


def weighted_cloud(size, seed=0, spread=0.7):
    """Likewise, with uneven conductances and base weights."""
    graph, losses = cloud(size, seed)
    rng = np.random.default_rng(seed + 1000)
    upper = sparse.triu(graph.to_scipy()).tocsr()
    upper.data = np.exp(spread * rng.normal(size=upper.nnz))
    base = rng.uniform(0.3, 2, size)
    return gw.Graph(upper), losses, base / base.sum()


def _speeds(conductances, potential):
    return conductances * np.maximum(potential[None, :] - potential[:, None], 0)


def _net_inflow(conductances, potential, mass):
    flux = _speeds(conductances, potential) * mass[:, None]
    return flux.sum(axis=0) - flux.sum(axis=1)


def _integrate(derivative, end, start, **options):
    return solve_ivp(derivative, (0, end), start, "LSODA", rtol=1e-10, atol=1e-13, **options)


def sweep_reference(graph, losses, base, penalty):
    conductances, end = graph.to_scipy().toarray(), 1 / (2 * penalty)

    def climb(_, phi):
        return 0.5 * (_speeds(conductances, phi) * (phi[None, :] - phi[:, None])).sum(axis=1)

    potential = _integrate(climb, end, losses, dense_output=True).sol
    path = _integrate(lambda t, p: _net_inflow(conductances, potential(end - t), p), end, base)
    return path.y[:, -1]


def flow_reference(graph, losses, base, time, entropy):
    conductances = graph.to_scipy().toarray()

    def derivative(_, mass):
        potential = losses - entropy * np.log(np.maximum(mass, 1e-300) / base)
        return _net_inflow(conductances, potential, mass)

    return _integrate(derivative, time, base).y[:, -1]


def euler_reference(graph, losses, base, step, count, entropy):
    conductances, mass = graph.to_scipy().toarray(), base
    for _ in range(count):
        mass = mass + step * _net_inflow(conductances, losses - entropy * np.log(mass / base), mass)
    return mass
