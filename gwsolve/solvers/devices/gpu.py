"""`Passes` on a GPU.

A pass is only queued. Its maxima and sums stay on the device until one is read, and then those of
all the passes since the last reading come back in one copy. What is never read is never copied.
"""

from collections.abc import Callable
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary, ref

import numpy as np
from numba import cuda

from gwsolve.arguments.arrays import Floats
from gwsolve.graph.layout import Layout
from gwsolve.kernels import cuda as kernels
from gwsolve.solvers.devices.cpu import Passes

_BLOCK, _MAX_BLOCKS = kernels.BLOCK, 1024
#: Rows of totals in one copy. A step of the flow with entropy fills the most, which is eight.
_ROWS = 16

_uploaded: WeakKeyDictionary[Layout, tuple[Any, ...]] = WeakKeyDictionary()


class _Pooled:
    """Device memory that goes back to a pool when dropped, because allocating it is slow."""

    def __init__(self, pool: list[Any], shape: tuple[int, ...]) -> None:
        self.pool = pool
        self.array = pool.pop() if pool else cuda.device_array(shape)

    def __del__(self) -> None:
        self.pool.append(self.array)


class _Totals(_Pooled):
    """A row for each maximum or sum of some passes, and a column for each block."""

    used = 0
    copy: Floats | None = None

    def read(self, row: int) -> Floats:
        if self.copy is None:
            self.copy = np.asarray(self.array[: self.used].copy_to_host())
        return np.asarray(self.copy[row])


class _Rows(NamedTuple):
    """Where one pass leaves its numbers."""

    totals: _Totals
    first: int

    def maximum(self) -> float:
        return float(self.totals.read(self.first).max())

    def sum(self, offset: int) -> float:
        return float(self.totals.read(self.first + offset).sum())


class _DeviceVector(_Pooled):
    def __init__(self, pool: list[Any], size: int) -> None:
        super().__init__(pool, (size,))
        self.distances: WeakKeyDictionary[_DeviceVector, _Rows] = WeakKeyDictionary()


class _Queued:
    """A `Probe` or an `Update` whose numbers are fetched when they are read."""

    def __init__(self, vector: _DeviceVector, rows: _Rows, has_sums: bool = False) -> None:
        self.state = self.slope = vector
        self.rows, self.has_sums = rows, has_sums

    def _sum(self, offset: int) -> float:
        return self.rows.sum(offset) if self.has_sums else 0.0

    fastest = property(lambda self: self.rows.maximum())
    square_rate = property(lambda self: self._sum(1))
    energy = property(lambda self: self._sum(2))
    level = property(lambda self: self._sum(3))


class CudaPasses(Passes):
    is_queued = True

    def __init__(self, layout: Layout) -> None:
        super().__init__(layout)
        if layout not in _uploaded:
            _uploaded[layout] = tuple(x if x is None else cuda.to_device(x) for x in layout.arcs)
        self.graph = _uploaded[layout]
        self.block = min(_BLOCK, self.size)
        self.blocks = min(_MAX_BLOCKS, -(-self.size // self.block))
        self.spare_vectors: list[Any] = []
        self.spare_totals: list[Any] = []
        # Held weakly, so that totals which no one can read any more take no room.
        self.open_totals: Callable[[], _Totals | None] = lambda: None
        #: What distances have been asked from, in order: a flow's base and its limit.
        self.references: WeakKeyDictionary[_DeviceVector, None] = WeakKeyDictionary()

    def upload(self, values: Floats) -> Any:
        vector = self._vector()
        vector.array.copy_to_device(values)
        return vector

    def download(self, state: Any) -> Floats:
        return np.asarray(state.array.copy_to_host())

    def foresee(self, state: Any) -> None:
        for reference in list(self.references):
            self._distances(state, reference)

    def hamiltonian(self, potential: Any, base: Any) -> Any:
        out = self._vector()
        rows = self._reduce(kernels.hamiltonian, *self.graph, potential, base, out, count=4)
        return _Queued(out, rows, has_sums=True)

    def euler_step(self, potential: Any, dt: float, anchor: Any, keep: float) -> Any:
        return self._gather(kernels.euler_step, potential, dt, anchor, keep)

    def net_inflow(self, potential: Any, mass: Any) -> Any:
        return self.transport(potential, mass, dt=1.0, carry=0.0)

    def _transport(self, *arguments: Any) -> Any:
        return self._gather(kernels.transport, *arguments)

    def diffusion(self, potential: Any, mass: Any, base: Any, entropy: float) -> Any:
        return self._gather(kernels.diffusion, potential, mass, base, entropy)

    def potential(self, losses: Any, mass: Any, base: Any, entropy: float) -> Any:
        self._launch(kernels.potential, losses, mass, base, entropy, out := self._vector())
        return out

    def diffusion_step(
        self, losses: Any, mass: Any, base: Any, entropy: float, dt: float, anchor: Any, keep: float
    ) -> Any:
        potential = self.potential(losses, mass, base, entropy)
        return self._transport(potential, mass, 1 - keep, (1 - keep) * dt, anchor, keep)

    def combine(self, a: float, x: Any, b: float, y: Any) -> Any:
        self._launch(kernels.combine, a, x, b, y, out := self._vector())
        return out

    def l1_distance(self, x: Any, y: Any) -> float:
        return self._distances(x, y).sum(0)

    def chi_square(self, mass: Any, base: Any) -> float:
        return self._distances(mass, base).sum(1)

    def _distances(self, state: _DeviceVector, reference: _DeviceVector) -> _Rows:
        self.references[reference] = None
        if reference not in state.distances:
            state.distances[reference] = self._reduce(kernels.distances, state, reference, count=2)
        return state.distances[reference]

    def _vector(self) -> _DeviceVector:
        return _DeviceVector(self.spare_vectors, self.size)

    def _gather(self, kernel: Any, *arguments: Any) -> _Queued:
        out = self._vector()
        return _Queued(out, self._reduce(kernel, *self.graph, *arguments, out))

    def _reduce(self, kernel: Any, *arguments: Any, count: int = 1) -> _Rows:
        """Queue a kernel that fills ``count`` rows of totals."""
        totals = self.open_totals()
        if totals is None or totals.copy is not None or totals.used + count > _ROWS:
            totals = _Totals(self.spare_totals, (_ROWS, self.blocks))
            self.open_totals = ref(totals)
        rows = _Rows(totals, totals.used)
        totals.used += count
        self._launch(kernel, *arguments, *rows)
        return rows

    def _launch(self, kernel: Any, *arguments: Any) -> None:
        kernel[self.blocks, self.block](
            *(x.array if isinstance(x, _Pooled) else x for x in arguments)
        )
