"""Which device runs the passes, and why a GPU cannot."""

from importlib.util import find_spec

from gwsolve.graph.layout import Layout
from gwsolve.solvers.devices.cpu import Passes


def passes_on(device: str, layout: Layout) -> Passes:
    if device == "cpu":
        return Passes(layout)
    from gwsolve.solvers.devices.gpu import CudaPasses

    return CudaPasses(layout)


def has_cuda() -> bool:
    return not _cuda_obstacles()


def require_cuda() -> None:
    if obstacles := _cuda_obstacles():
        raise ValueError(
            f"device='cuda' cannot run: {'; and '.join(obstacles)}. Or use device='cpu'"
        )


def missing_libraries() -> list[str]:
    """The parts of the CUDA toolkit that compiling a kernel needs, and that cannot be loaded."""
    from cuda.pathfinder import load_nvidia_dynamic_lib

    missing = []
    for name in ("nvvm", "nvrtc", "nvJitLink"):
        try:
            load_nvidia_dynamic_lib(name)
        except (OSError, RuntimeError):
            missing.append(name)
    return missing


def _cuda_obstacles() -> list[str]:
    """Each thing that is missing, with its remedy."""
    if not find_spec("numba_cuda"):
        return ["it needs an NVIDIA GPU and numba-cuda, which is missing: install the 'cuda' extra"]
    try:
        from numba import config, cuda

        if config.ENABLE_CUDASIM:
            return []
        # `is_available` is false without a GPU and without a compiler alike.
        is_available, cause, missing = cuda.is_available(), cuda.cuda_error(), missing_libraries()
    except (ImportError, OSError, RuntimeError, AttributeError) as error:
        return [f"numba-cuda failed to load ({type(error).__name__}: {error})"]
    obstacles = []
    if cause or not (is_available or missing):
        detail = f" ({' '.join(str(cause).split())})" if cause else ""
        obstacles.append(f"it needs an NVIDIA GPU and its driver, and found none{detail}")
    if missing:
        obstacles.append(
            f"the CUDA toolkit was not found (no {', '.join(missing)}): install 'numba-cuda[cu12]' "
            "or 'numba-cuda[cu13]', to match the driver, or set CUDA_HOME"
        )
    return obstacles
