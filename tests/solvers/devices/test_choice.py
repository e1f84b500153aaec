"""A GPU that cannot be used is refused with the real cause."""

import sys

import pytest

import gwsolve as gw

pytest.importorskip("numba_cuda")


def refusal():
    with pytest.raises(ValueError, match="device='cpu'") as caught:
        gw.reweight([0, 1], gw.KL(), device="cuda")
    return str(caught.value)


@pytest.mark.parametrize(
    ("has_gpu", "absent"), [(True, "nvvm"), (True, "nvrtc"), (False, None), (False, "nvvm")]
)
def test_the_missing_part_is_named(monkeypatch, has_gpu, absent):
    def load(name):
        if name == absent:
            raise pytest.importorskip("cuda.pathfinder").DynamicLibNotFoundError(name)

    monkeypatch.setattr("numba.cuda.is_available", lambda: has_gpu and absent != "nvvm")
    monkeypatch.setattr("numba.cuda.cuda_error", lambda: None if has_gpu else "no device")
    monkeypatch.setattr("cuda.pathfinder.load_nvidia_dynamic_lib", load)
    message = refusal()
    assert ("needs an NVIDIA GPU" in message) != has_gpu
    assert (f"toolkit was not found (no {absent})" in message) == bool(absent)
    assert "extra" not in message


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "numba_cuda", None)
    assert "'cuda' extra" in refusal()


def test_a_broken_install_gives_its_own_error(monkeypatch):
    monkeypatch.delattr("numba.cuda", raising=False)
    monkeypatch.setitem(sys.modules, "numba.cuda", None)
    assert "failed to load (ModuleNotFoundError" in refusal()
