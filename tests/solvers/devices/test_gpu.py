"""The GPU path against the CPU's: on a GPU if there is one, otherwise in Numba's simulator."""

import re
from importlib.util import find_spec

import pytest

from gwsolve.solvers.devices.choice import has_cuda
from tests.test_process import python

pytestmark = pytest.mark.skipif(not find_spec("numba_cuda"), reason="needs the cuda extra")

#: Small blocks make each thread stride. The simulator spins while it waits for its threads.
SMALL = """
import sys
from gwsolve.solvers.devices import gpu
gpu._BLOCK, gpu._MAX_BLOCKS = 2, 2
sys.setswitchinterval(1e-5)
"""

COMPARE = """
import numpy as np, gwsolve as gw
from numba import cuda
from gwsolve.solvers.flow import diffusion
from gwsolve.solvers.geometric import sweep
from tests.problems import cloud, l1, weighted_cloud
# So that both devices take the same steps.
diffusion._GPU_ADVANTAGE = 1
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
    code = SMALL + COMPARE.format(rule=rule, setup=setup)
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
    setup = "sweep._LATEST = diffusion._IMPLICIT_FROM = 1"
    assert compare(rule, setup) > 8


COUNT = """
import gwsolve as gw
from numba import cuda
from gwsolve.solvers.geometric.sweep import Sweep
from gwsolve.solvers.ode import stepping, tape
from tests.problems import cloud
gpu._BLOCK = 1
tape._VECTORS, tape._SMALL_BYTES = 2, 0  # so that the backward pass replays steps
log = []
def record(owner, name, before, after=""):
    original = getattr(owner, name)
    def recorded(*arguments, **options):
        log.append(before)
        result = original(*arguments, **options)
        log.append(after)
        return result
    setattr(owner, name, recorded)
record(type(cuda.device_array(1)), "copy_to_host", "c")
record(type(cuda.device_array(1)), "copy_to_device", "u")
record(stepping, "take_step", "s")
record(stepping.FixedEuler, "advance", "s")
record(Sweep, "result", "[", "]")
record(gpu.CudaPasses, "download", "(", ")")
graph, losses = cloud(9)
gw.reweight(losses, gw.{rule}, graph=graph, device="cuda", tol=1e-2)
print("".join(log).replace("(c)", "d"))
"""


def transfers(rule):
    """A solve as letters: s a step, c a copy of numbers, d and u a state down and up."""
    return python(SMALL + COUNT.format(rule=rule), NUMBA_ENABLE_CUDASIM="1")[0]


def test_a_sweep_copies_once_a_step_forward_and_only_its_answer_backward():
    assert re.fullmatch(r"[udc]+((sc){3,}\[d\]){2,}", transfers("GeometricWasserstein(radius=0.5)"))


@pytest.mark.parametrize(
    "rule", ["time=2", "ess=0.7, entropy=0.2", "time=0.2, step=0.02", "ess=0.8, step=0.02"]
)
def test_a_flow_copies_once_a_step(rule):
    log = transfers(f"GradientFlow({rule})")
    # The first distance from the base, or from the limit, is the one that was not foreseen.
    assert re.fullmatch(r"[udc]+(sc|d)*(u?c)?(sc|d){8,}", log), log


REDUCE = """
import numpy as np, gwsolve as gw
from gwsolve.solvers.devices import cpu, gpu
from tests.problems import cloud
gpu._BLOCK, gpu._MAX_BLOCKS = 5, 3
graph, losses = cloud(23)
base = np.linspace(1, 2, 23)
device = gpu.CudaPasses(graph.layout)
probe = device.hamiltonian(device.upload(losses), device.upload(base))
expected = cpu.Passes(graph.layout).hamiltonian(losses, base)
for name in ("fastest", "square_rate", "energy", "level"):
    print(getattr(probe, name) / getattr(expected, name))
print(np.count_nonzero(probe.rows.totals.read(2)))
"""


def test_every_block_reduces_its_own_threads():
    *ratios, blocks = python(REDUCE, NUMBA_ENABLE_CUDASIM=str(int(not has_cuda())))
    assert list(map(float, ratios)) == pytest.approx([1] * 4, rel=1e-12)
    assert int(blocks) == 3
