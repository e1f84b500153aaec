"""`Passes` on a GPU. Between explicit steps only a few numbers come back to the host."""

from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numba import cuda

from gwsolve.arguments.arrays import Floats
from gwsolve.graph.layout import Layout
from gwsolve.kernels import cuda as kernels
from gwsolve.solvers.devices.cpu import Passes, Probe, Update

_BLOCK, _MAX_BLOCKS = 256, 1024

_uploaded: WeakKeyDictionary[Layout, tuple[Any, ...]] = WeakKeyDictionary()


class _Vector:
    """Device memory that goes back to a pool when dropped, because allocating it is slow."""

    def __init__(self, pool: list[Any], size: int) -> None:
        self.pool = pool
        self.array = pool.pop() if pool else cuda.device_array(size)

    def __del__(self) -> None:
        self.pool.append(self.array)


class CudaPasses(Passes):
    def __init__(self, layout: Layout) -> None:
        super().__init__(layout)
        if layout not in _uploaded:
            _uploaded[layout] = tuple(x if x is None else cuda.to_device(x) for x in layout.arcs)
        self.graph = _uploaded[layout]
        self.block = min(_BLOCK, self.size)
        self.blocks = min(_MAX_BLOCKS, -(-self.size // self.block))
        self.pool: list[Any] = []
        self.fastest = cuda.device_array(1)
        self.sums = cuda.to_device(np.zeros((3, self.blocks * self.block)))
        self.folded = cuda.device_array((3, self.block))

    def upload(self, values: Floats) -> Any:
        vector = _Vector(self.pool, self.size)
        vector.array.copy_to_device(values)
        return vector

    def download(self, state: Any) -> Floats:
        return np.asarray(state.array.copy_to_host())

    def hamiltonian(self, potential: Any, base: Any) -> Probe:
        out: Any = _Vector(self.pool, self.size)
        fastest = self._gather(kernels.hamiltonian, (potential, base, out), self.sums)
        return Probe(out, fastest, *self._totals())

    def euler_step(self, potential: Any, dt: float, anchor: Any, keep: float) -> Update:
        out: Any = _Vector(self.pool, self.size)
        return Update(out, self._gather(kernels.euler_step, (potential, dt, anchor, keep, out)))

    def _transport(self, *arguments: Any) -> Update:
        out: Any = _Vector(self.pool, self.size)
        return Update(out, self._gather(kernels.transport, (*arguments, out)))

    def stiffness(self, potential: Any, mass: Any, base: Any, entropy: float) -> float:
        return self._gather(kernels.stiffness, (potential, mass, base, entropy))

    def potential(self, losses: Any, mass: Any, base: Any, entropy: float) -> Any:
        self._launch(
            kernels.potential, losses, mass, base, entropy, out := _Vector(self.pool, self.size)
        )
        return out

    def combine(self, a: float, x: Any, b: float, y: Any) -> Any:
        self._launch(kernels.combine, a, x, b, y, out := _Vector(self.pool, self.size))
        return out

    def l1_distance(self, x: Any, y: Any) -> float:
        self._launch(kernels.distances, x, y, self.sums)
        return self._totals()[0]

    def chi_square(self, mass: Any, base: Any) -> float:
        self._launch(kernels.distances, mass, base, self.sums)
        return self._totals()[1]

    def _launch(self, kernel: Any, *arguments: Any) -> None:
        kernel[self.blocks, self.block](
            *(x.array if isinstance(x, _Vector) else x for x in arguments)
        )

    def _gather(self, kernel: Any, arguments: tuple[Any, ...], *last: Any) -> float:
        self.fastest.copy_to_device(np.zeros(1))
        self._launch(kernel, *self.graph, *arguments, self.fastest, *last)
        return float(self.fastest.copy_to_host()[0])

    def _totals(self) -> list[float]:
        kernels.fold[1, self.block](self.sums, self.folded)
        return [float(total) for total in self.folded.copy_to_host().sum(axis=1)]
