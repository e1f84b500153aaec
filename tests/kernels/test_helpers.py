import numba
import pytest
from numba.core.codegen import JITCodeLibrary

from gwsolve.kernels import helpers


@pytest.mark.skipif(numba.config.DISABLE_JIT, reason="nothing is compiled")
def test_only_the_outermost_kernel_is_optimised(monkeypatch):
    """Otherwise Numba has renamed a method, and first calls are slow again."""

    def double(x):
        return 2 * x

    def quadruple(x):
        return double(double(x))

    optimised, optimise = [], JITCodeLibrary._optimize_final_module

    def record(library):
        optimised.append(library.name)
        optimise(library)

    monkeypatch.setattr(JITCodeLibrary, "_optimize_final_module", record)
    for helper in (double, quadruple):
        helpers.link_as(helper, helper)
    assert numba.njit(lambda x: quadruple(x) + 1)(2.5) == 11
    assert any("lambda" in name for name in optimised)
    assert not any("double" in name or "quadruple" in name for name in optimised)
