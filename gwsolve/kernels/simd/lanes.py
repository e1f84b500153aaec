"""Eight floats at once, as a type that kernels can add, compare, load and store.

The compiler's own SIMD loops take longer to enter and leave than a short row takes to read, and
it makes none for a conditional maximum or an exponential. Sums in lanes also have a fixed order,
so a pass may both store and sum. Each function's Python body says what it does to one lane.
"""

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from gwsolve.arguments.arrays import Floats, Indices
from gwsolve.kernels.jit import Function

WIDTH = 1 if numba.config.DISABLE_JIT else 8
#: In compiled code, `WIDTH` floats or as many truth values. A number stands for all lanes.
Lanes = Any

_FLOATS, _TRUTHS = ir.VectorType(ir.DoubleType(), WIDTH), ir.VectorType(ir.IntType(1), WIDTH)
_INTEGERS, _INDEX = ir.VectorType(ir.IntType(64), WIDTH), ir.IntType(32)
_ALIGNMENT = _INDEX(8)
_BIAS, _MANTISSA_BITS = 1023, 52
#: Adding this rounds a float to a whole number, which is then in its last bits.
ROUNDER = 1.5 * 2.0**_MANTISSA_BITS


class _Vector(types.Type):
    pass


_LANES, _MASK = _Vector("gwsolve.lanes"), _Vector("gwsolve.mask")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Vector) -> None:
        super().__init__(manager, kind, _FLOATS if kind == _LANES else _TRUTHS)


def _repeated(builder: Any, value: Any) -> Any:
    if isinstance(value.type, ir.VectorType):
        return value
    blank = ir.VectorType(value.type, WIDTH)(None)
    first = builder.insert_element(blank, value, _INDEX(0))
    return builder.shuffle_vector(first, blank, ir.VectorType(_INDEX, WIDTH)(None))


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    shape = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, shape, name), values)


def _define(function: Any, result: Callable[..., Any], build: Callable[..., Any]) -> None:
    """``result`` maps argument types to a type. ``build`` is given arrays as addresses."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values = []
        for kind, value in zip(signature.args, arguments, strict=True):
            if isinstance(kind, types.Array):
                value = context.make_array(kind)(context, builder, value).data
            elif isinstance(kind, types.Float) and _LANES in (
                *signature.args,
                signature.return_type,
            ):
                value = _repeated(builder, value)
            values.append(value)
        return build(builder, *values)

    type_callable(function)(lambda context: result)
    if function.__module__.startswith(__package__):
        lower_builtin(function, types.VarArg(types.Any))(lower)
    else:
        for pair in ((_Vector, _Vector), (_Vector, types.Float), (types.Float, _Vector)):
            lower_builtin(function, *pair)(lower)


def _built(result: Callable[..., Any], build: Callable[..., Any]) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        _define(function, result, build)
        return function

    return register


def _define_operators() -> None:
    def giving(result: _Vector) -> Callable[[Any, Any], Any]:
        return lambda a, b: result if _LANES in (a, b) else None

    for name, instruction in {
        "add": "fadd",
        "sub": "fsub",
        "mul": "fmul",
        "truediv": "fdiv",
    }.items():
        build = partial(getattr(ir.IRBuilder, instruction), flags=["contract"])
        for prefix in ("", "i"):
            _define(getattr(operator, prefix + name), giving(_LANES), build)
    for name, sign in {"gt": ">", "ge": ">=", "lt": "<", "eq": "=="}.items():
        _define(getattr(operator, name), giving(_MASK), partial(_compare, sign))
    # So that a formula for floats also serves for lanes.
    _define(max, giving(_LANES), partial(_extreme, ">"))


def _compare(sign: str, builder: Any, a: Any, b: Any) -> Any:
    return builder.fcmp_ordered(sign, a, b)


def _extreme(sign: str, builder: Any, a: Any, b: Any) -> Any:
    return builder.select(_compare(sign, builder, a, b), a, b)


def _across(combine: Callable[..., Any], builder: Any, value: Any) -> Any:
    while (half := value.type.count // 2) > 0:
        picks = (ir.VectorType(_INDEX, half)(list(range(at, at + half))) for at in (0, half))
        value = combine(builder, *(builder.shuffle_vector(value, value, pick) for pick in picks))
    return builder.extract_element(value, _INDEX(0))


def _any(builder: Any, mask: Any) -> Any:
    bits = ir.IntType(WIDTH)
    return builder.icmp_unsigned("!=", builder.bitcast(mask, bits), bits(0))


def _address(builder: Any, data: Any, index: Any) -> Any:
    return builder.bitcast(builder.gep(data, [index]), _FLOATS.as_pointer())


def _before(builder: Any, index: Any, stop: Any) -> Any:
    left = _repeated(builder, builder.sub(stop, index))
    return builder.icmp_signed("<", _INTEGERS(list(range(WIDTH))), left)


def _is_whole(builder: Any, index: Any, stop: Any) -> Any:
    return builder.icmp_signed(">=", builder.sub(stop, index), index.type(WIDTH))


def _load(builder: Any, data: Any, index: Any, stop: Any, beyond: Any) -> Any:
    address, slot = _address(builder, data, index), cgutils.alloca_once(builder, _FLOATS)
    # Some processors have no masked access, so only the last lanes of a pass use it.
    with builder.if_else(_is_whole(builder, index, stop)) as (whole, part):
        with whole:
            builder.store(builder.load(address, align=8), slot)
        with part:
            masked = (address, _ALIGNMENT, _before(builder, index, stop), beyond)
            builder.store(_call(builder, "llvm.masked.load.v8f64.p0", _FLOATS, *masked), slot)
    return builder.load(slot)


def _store(builder: Any, data: Any, index: Any, stop: Any, value: Any) -> Any:
    address = _address(builder, data, index)
    with builder.if_else(_is_whole(builder, index, stop)) as (whole, part):
        with whole:
            builder.store(value, address, align=8)
        with part:
            masked = (value, address, _ALIGNMENT, _before(builder, index, stop))
            _call(builder, "llvm.masked.store.v8f64.p0", ir.VoidType(), *masked)
    return value


def _in_halves(builder: Any, low: Any, high: Any, read: Callable[[Any], Any]) -> Any:
    """A read for each lane, which is faster than the processor's own gather."""
    lanes = _FLOATS(None)
    for lane in range(WIDTH):
        first = high if 2 * lane >= WIDTH else low
        at = builder.add(first, first.type(lane % (WIDTH // 2)))
        lanes = builder.insert_element(lanes, read(at), _INDEX(lane))
    return lanes


def _load_halves(builder: Any, data: Any, low: Any, high: Any) -> Any:
    return _in_halves(builder, low, high, lambda at: builder.load(builder.gep(data, [at])))


def _pick_halves(builder: Any, data: Any, index: Any, low: Any, high: Any) -> Any:
    def read(at: Any) -> Any:
        position = builder.zext(builder.load(builder.gep(index, [at])), at.type)
        return builder.load(builder.gep(data, [position]))

    return _in_halves(builder, low, high, read)


def _halves(builder: Any, low: Any, high: Any) -> Any:
    return builder.select(_TRUTHS([2 * lane < WIDTH for lane in range(WIDTH)]), low, high)


def _power_of_two(builder: Any, exponent: Any) -> Any:
    biased = builder.fadd(exponent, _FLOATS([ROUNDER + _BIAS] * WIDTH))
    bits = builder.shl(builder.bitcast(biased, _INTEGERS), _INTEGERS([_MANTISSA_BITS] * WIDTH))
    return builder.bitcast(bits, _FLOATS)


def _exponent(builder: Any, value: Any) -> Any:
    bits = builder.lshr(builder.bitcast(value, _INTEGERS), _INTEGERS([_MANTISSA_BITS] * WIDTH))
    bits = builder.or_(bits, builder.bitcast(_FLOATS([ROUNDER] * WIDTH), _INTEGERS))
    return builder.fsub(builder.bitcast(bits, _FLOATS), _FLOATS([ROUNDER + _BIAS] * WIDTH))


def _contiguous(array: Any) -> Any:
    return _LANES if array.layout == "C" and array.dtype == types.float64 else None


_define_operators()


@_built(lambda values, index, stop, beyond: _contiguous(values), _load)
def load(values: Floats, index: int, stop: int, beyond: float) -> Lanes:
    """The values from ``index`` on. Lanes from ``stop`` on are not read, and hold ``beyond``."""
    return values[index] if index < stop else beyond


@_built(lambda values, index, stop, lanes: _contiguous(values), _store)
def store(values: Floats, index: int, stop: int, lanes: Lanes) -> None:
    values[index] = lanes


@_built(lambda values, low, high: _contiguous(values), _load_halves)
def load_halves(values: Floats, low: int, high: int) -> Lanes:
    """Half of the lanes from ``low`` on, and half from ``high`` on."""
    return values[low]


@_built(lambda values, index, low, high: _contiguous(values), _pick_halves)
def pick_halves(values: Floats, index: Indices, low: int, high: int) -> Lanes:
    """Likewise, of ``values[index]``."""
    return values[index[low]]


@_built(lambda low, high: _LANES, _halves)
def halves(low: float, high: float) -> Lanes:
    return low


@_built(lambda value: _LANES, lambda builder, value: value)
def each(value: float) -> Lanes:
    return value


@_built(lambda mask, a, b: _LANES if mask == _MASK else types.float64, ir.IRBuilder.select)
def where(mask: Lanes, a: Lanes, b: Lanes) -> Lanes:
    return a if mask else b


@_built(lambda a, b: _LANES if _LANES in (a, b) else types.float64, partial(_extreme, ">"))
def larger(a: Lanes, b: Lanes) -> Lanes:
    """Of lanes or of two floats; ``b`` if either is NaN."""
    return a if a > b else b


@_built(lambda a, b: _LANES if _LANES in (a, b) else types.float64, partial(_extreme, "<"))
def smaller(a: Lanes, b: Lanes) -> Lanes:
    return a if a < b else b


@_built(lambda mask: types.boolean, _any)
def any_of(mask: Lanes) -> bool:
    return bool(mask)


@_built(lambda lanes: types.float64, partial(_across, ir.IRBuilder.fadd))
def sum_of(lanes: Lanes) -> float:
    return lanes


@_built(lambda lanes: types.float64, partial(_across, partial(_extreme, ">")))
def largest_of(lanes: Lanes) -> float:
    return lanes


@_built(lambda lanes: types.float64, partial(_across, partial(_extreme, "<")))
def least_of(lanes: Lanes) -> float:
    return lanes


@_built(lambda lanes: _LANES, lambda builder, x: _call(builder, "llvm.sqrt.v8f64", _FLOATS, x))
def root_of(lanes: Lanes) -> Lanes:
    return math.sqrt(lanes)


@_built(lambda exponent: _LANES, _power_of_two)
def power_of_two(exponent: Lanes) -> Lanes:
    """For a whole exponent that gives a normal float."""
    return 2.0**exponent


@_built(lambda lanes: _LANES, _exponent)
def exponent_of(lanes: Lanes) -> Lanes:
    """⌊log₂⌋ of a positive, normal float."""
    return math.frexp(lanes)[1] - 1.0
