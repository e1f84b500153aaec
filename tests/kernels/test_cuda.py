"""The simulator only interprets the CUDA kernels. Here they are compiled, which needs no GPU."""

from inspect import signature
from types import SimpleNamespace

import numba
import numpy as np
import pytest

import gwsolve as gw
from gwsolve.arguments.arrays import Floats
from gwsolve.kernels.cache import _SealedFiles
from gwsolve.solvers.devices.choice import missing_libraries

pytest.importorskip("numba_cuda")
cuda = pytest.importorskip("numba.cuda")
kernels = pytest.importorskip("gwsolve.kernels.cuda")

KERNELS = {
    name: value
    for name, value in vars(kernels).items()
    if hasattr(value, "py_func") and not value.targetoptions.get("device")
}
#: The oldest that CUDA 13 compiles for.
CAPABILITY = (7, 5)


def argument_types(function, graph):
    examples = dict(zip(["offsets", "indices", "weights"], graph.layout.arcs, strict=True))
    examples["totals"] = np.eye(2)
    usual = {int: 1, float: 1.0, Floats: np.ones(2)}
    return tuple(
        numba.typeof(examples[name] if name in examples else usual[parameter.annotation])
        for name, parameter in signature(function).parameters.items()
    )


@pytest.mark.parametrize("name", KERNELS)
def test_each_kernel_compiles_to_ptx(name, monkeypatch):
    if missing_libraries():
        pytest.skip("needs a CUDA toolkit")
    # The formulas are compiled for whichever device is current.
    device = SimpleNamespace(compute_capability=CAPABILITY)
    monkeypatch.setattr("numba.cuda.dispatcher.get_current_device", lambda: device)
    function = KERNELS[name].py_func
    even, uneven = (gw.Graph(np.diag(conductances, 1)) for conductances in ([1, 1], [1, 2]))
    for types in {argument_types(function, graph) for graph in (even, uneven)}:
        ptx, _ = cuda.compile_ptx(function, types, cc=CAPABILITY)
        assert ".visible .entry" in ptx


def test_every_kernel_has_the_sealed_cache():
    assert {"hamiltonian", "distances"} <= KERNELS.keys()
    assert {type(kernel._cache._cache_file) for kernel in KERNELS.values()} == {_SealedFiles}
