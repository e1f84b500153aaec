"""How every kernel is compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from gwsolve.kernels.cache import keep_on_disk

Function = TypeVar("Function", bound=Callable[..., Any])


def _compiler(**options: Any) -> Callable[[Function], Function]:
    def compile_lazily(function: Function) -> Function:
        dispatcher = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)(
            function
        )
        keep_on_disk(dispatcher)
        return cast(Function, dispatcher)

    return compile_lazily


#: Arithmetic exactly as written; infinities are allowed.
kernel = _compiler()

#: For finite values only. Maxima are branch-free, and each sum keeps its order.
gather_kernel = _compiler(fastmath={"nnan", "nsz", "contract"})

#: For sums of finite values, reordered to run in SIMD lanes. It must store nothing: a loop that
#: does has a scalar twin for arrays that might overlap, and its sums would vary with addresses.
sum_kernel = _compiler(fastmath={"nnan", "nsz", "contract", "reassoc"})

#: As `kernel`, where nothing is allocated. It counts no references to arrays, which would take
#: longer than a short pass over them.
bare_kernel = _compiler(_nrt=False)
