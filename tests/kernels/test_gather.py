import numpy as np
import pytest

import gwsolve as gw
from gwsolve.solvers.devices.cpu import Passes


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("size", [*range(1, 19), 61])
def test_passes_match_dense_formulas_however_the_lanes_are_filled(size, is_weighted):
    rng = np.random.default_rng(size)
    upper = np.triu(rng.random((size, size)) < rng.random(size)[:, None] ** 3, 1) * 1.0
    layout = gw.Graph(upper * (rng.uniform(0.1, 1, upper.shape) if is_weighted else 1)).layout
    matrix, passes = layout.matrix(layout.weights).toarray(), Passes(layout)
    potential, mass, anchor = rng.uniform(1, 2, (3, size))
    rises = np.maximum(potential - potential[:, None], 0)
    slope, rates = (matrix * rises**2).sum(axis=1) / 2, (matrix * rises).sum(axis=1)

    probe = passes.hamiltonian(potential, mass)
    assert probe.slope == pytest.approx(slope)
    assert probe[1:] == pytest.approx([rates.max(), *([rates**2, slope, potential] @ mass)])
    stepped = passes.euler_step(potential, 0.3, anchor, 0.25)
    assert stepped.state == pytest.approx(0.25 * anchor + 0.75 * (potential + 0.3 * slope))
    moved = passes.transport(potential, mass, dt=0.3, anchor=anchor, keep=0.25)
    inflow = mass @ (matrix * rises) - mass * rates
    assert moved.state == pytest.approx(0.25 * anchor + mass + 0.3 * inflow)
    assert [stepped.fastest, moved.fastest] == pytest.approx([rates.max()] * 2)
