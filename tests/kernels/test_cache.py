"""Whatever has happened to the sources or the disk, a process runs the current kernels."""

import shutil
from pathlib import Path

import pytest

import gwsolve as gw
from tests.test_process import python

#: The sum of 1, 2 and 4, by a kernel that inlines `formulas.span`; and whether it came from disk.
TOTAL = """
import numpy as np
from gwsolve.kernels.vectors import inner
print(*inner(0, 3, np.array([1.0, 2, 4]), np.ones(3)), sum(inner.stats.cache_hits.values()))
"""
#: Small files, such as an index, still fit.
FULL_DISK = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000))"


@pytest.fixture
def kernels(tmp_path):
    """In a copy of the package, with nothing compiled."""
    skip = shutil.ignore_patterns("__pycache__")
    package = shutil.copytree(Path(gw.__file__).parent, tmp_path / "gwsolve", ignore=skip)
    (package / "__init__.py").write_text("")
    return package / "kernels"


def total(kernels, before="", **environment):
    options = {"NUMBA_CACHE_DIR": "", "PYTHONDONTWRITEBYTECODE": "1"} | environment
    value, hits = python(before + TOTAL, kernels.parent.parent, **options)
    return float(value), "loaded" if int(hits) else "compiled"


def skip_the_first_value(kernels):
    with (kernels / "formulas.py").open("a") as file:
        file.write("\n@formula\ndef span(start, stop):\n    return range(start + 1, stop)\n")


def test_an_edit_of_an_inlined_formula_takes_effect(kernels):
    assert [total(kernels), total(kernels)] == [(7, "compiled"), (7, "loaded")]
    skip_the_first_value(kernels)
    assert [total(kernels), total(kernels)] == [(6, "compiled"), (6, "loaded")]


def test_a_kernel_is_yet_to_be_stored_until_a_current_file_holds_it(kernels):
    def is_wanted():
        code = "from gwsolve.kernels import cache, vectors\n"
        code += "print(cache.is_yet_to_be_stored(vectors.inner))"
        return python(code, kernels.parent.parent, NUMBA_CACHE_DIR="") == ["True"]

    assert is_wanted()
    total(kernels)
    assert not is_wanted()
    skip_the_first_value(kernels)
    assert is_wanted()


def test_a_full_disk_neither_stops_a_solve_nor_revives_an_old_kernel(kernels):
    pytest.importorskip("resource")
    total(kernels)
    skip_the_first_value(kernels)
    assert [total(kernels, FULL_DISK), total(kernels)] == [(6, "compiled")] * 2


def test_a_damaged_file_is_replaced(kernels):
    total(kernels)
    (file,) = kernels.rglob("*.nb?")
    whole = file.read_bytes()
    for damaged in (b"", whole[:2000], whole[:900] + b"\xff" * 64 + whole[964:]):
        file.write_bytes(damaged)
        assert total(kernels) == (7, "compiled")
    assert total(kernels) == (7, "loaded")


@pytest.mark.parametrize("has_home", [True, False])
def test_a_read_only_install_works_and_caches_where_it_can(kernels, tmp_path, has_home):
    # A file in the folder's place stops even root from writing there.
    (kernels / "__pycache__").touch()
    home = tmp_path / "home"
    home.mkdir() if has_home else home.touch()
    places = {"HOME": str(home), "XDG_CACHE_HOME": str(home)}
    assert total(kernels, **places) == (7, "compiled")
    assert total(kernels, **places) == (7, "loaded" if has_home else "compiled")
