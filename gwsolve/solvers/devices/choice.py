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


def _cuda_obstacles() -> list[str]:
    """Each thing that is missing, with its remedy."""
    obstacles = []
    try:
        from numba import cuda

        if cuda.is_available():
            return []
        from numba.cuda.cudadrv import nvvm

        if error := cuda.cuda_error():
            cause = " ".join(str(error).split())
            obstacles.append(f"it needs an NVIDIA GPU and its driver, and found none ({cause})")
        if not nvvm.is_available():
            obstacles.append(
                "the CUDA toolkit's compiler (libNVVM) was not found: install "
                "'numba-cuda[cu12]' or 'numba-cuda[cu13]', to match the driver, or set CUDA_HOME"
            )
    except (ImportError, OSError, RuntimeError, AttributeError) as error:
        obstacles.append(f"Numba's CUDA target failed to load ({type(error).__name__}: {error})")
    if not find_spec("numba_cuda"):
        obstacles.append("numba-cuda is not installed: install gwsolve's 'cuda' extra")
    return obstacles or ["it needs an NVIDIA GPU and its driver, and found none"]
