"""The GPU path against the CPU's: on a GPU if there is one, otherwise in Numba's simulator."""

from importlib.util import find_spec

import pytest

from gwsolve.solvers.devices.choice import has_cuda
from tests.test_process import python

pytestmark = pytest.mark.skipif(not find_spec("numba_cuda"), reason="needs the cuda extra")

COMPARE = """
import numpy as np, gwsolve as gw
from numba import cuda
from gwsolve.solvers.devices import gpu
from gwsolve.solvers.flow import diffusion
from gwsolve.solvers.geometric import sweep
from tests.problems import cloud, l1, weighted_cloud
# Small blocks make each thread stride, and keep the simulator quick.
gpu._BLOCK, gpu._MAX_BLOCKS = 2, 2
{setup}
downloads, download = [], gpu.CudaPasses.download
gpu.CudaPasses.download = lambda *arguments: downloads.append(1) or download(*arguments)
for graph, losses, *base in (cloud(11), weighted_cloud(10)):
    options = dict(graph=graph, base_weights=base[0] if base else None, tol=1e-2)
    host, device = (gw.reweight(losses, gw.{rule}, device=d, **options) for d in ("cpu", "cuda"))
    print(l1(host.weights, device.weights) + abs(host.objective - device.objective))
print(len(downloads))
"""


def compare(rule, setup=""):
    code = COMPARE.format(rule=rule, setup=setup)
    *gaps, downloads = python(code, NUMBA_ENABLE_CUDASIM=str(int(not has_cuda())))
    assert max(map(float, gaps)) < 1e-9
    return int(downloads)


@pytest.mark.parametrize(
    "rule",
    [
        "GeometricWasserstein(ess=0.7)",
        "GeometricWasserstein(penalty=2, entropy=0.1)",
        "GradientFlow(ess=0.7, entropy=0.2)",
    ],
)
def test_the_device_agrees_with_the_cpu(rule):
    assert compare(rule) > 0


@pytest.mark.parametrize("rule", ["GeometricWasserstein(radius=0.5)", "GradientFlow(time=1)"])
def test_the_state_comes_back_once_a_run(rule):
    # On each of two graphs: the first rates, to recognise a like problem, and two runs.
    assert compare(rule) == 6


@pytest.mark.parametrize(
    "rule", ["GeometricWasserstein(penalty=1)", "GradientFlow(time=1, entropy=0.2)"]
)
def test_implicit_steps(rule):
    setup = "sweep.HamiltonJacobi.implicit_from = diffusion.Diffusion.implicit_from = 1"
    assert compare(rule, setup) > 8
