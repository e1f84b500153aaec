"""Objects that are set by named parameters: checking, copying, comparing and printing them."""

import copy
import dataclasses
import functools
from collections.abc import Callable
from typing import Any, ClassVar, Self, dataclass_transform

import numpy as np
from scipy import sparse

from gwsolve.arguments.arrays import require_number

#: These strengths enter a dual linearly, so a cvxpy model can change them without compiling again.
_SYMBOLIC = ("radius", "penalty")


@dataclass_transform(field_specifiers=(dataclasses.field,))
class Parameters:
    """Subclasses declare their parameters as dataclass fields. These may hold arrays."""

    #: The parameters of which at most one is given. ``ess`` is calibrated into the first.
    strengths: ClassVar[tuple[str, ...]] = ()
    #: The interval that each numeric parameter must lie in, unless it is ``None``.
    ranges: ClassVar[dict[str, str]] = {}

    def __init_subclass__(cls) -> None:
        has_own_init = "__init__" in vars(cls)
        dataclasses.dataclass(cls, eq=False, repr=False)
        if not has_own_init:
            cls.__init__ = _asking_for_names(cls.__init__)  # type: ignore[method-assign]

    def __post_init__(self) -> None:
        if symbols := self.symbols():
            type(self)(**self.get_params() | dict.fromkeys(symbols, 1.0))
        else:
            self.validate()

    def validate(self) -> None:
        """Raise if the parameters are out of range."""
        if len(given := self.given_strengths()) > 1:
            raise ValueError(
                f"{type(self).__name__} takes one strength, but got {' and '.join(given)}; "
                "leave out all but one"
            )
        for name in self.symbols():
            raise TypeError(
                f"{name} is a cvxpy expression, which only worst_case_expression takes; "
                f"pass its value, as in rule.with_params({name}=rule.{name}.value)"
            )
        for name, interval in self.ranges.items():
            value = getattr(self, name)
            if value is not None or getattr(type(self), name, None) is not None:
                require_number(value, name, interval)

    def symbols(self) -> dict[str, Any]:
        """The radius or the penalty, by name, where it is a cvxpy ``Parameter``."""
        given = {name: getattr(self, name) for name in self.strengths if name in _SYMBOLIC}
        return {name: value for name, value in given.items() if _is_symbol(value)}

    def given_strengths(self) -> list[str]:
        return [name for name in self.strengths if getattr(self, name) is not None]

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        fields = dataclasses.fields(self)  # type: ignore[arg-type]
        return {field.name: getattr(self, field.name) for field in fields}

    def with_params(self, **params: Any) -> Self:
        """A copy with some parameters changed. A new strength replaces the old one."""
        merged = self.get_params()
        if unknown := sorted(params.keys() - merged.keys()):
            raise ValueError(
                f"{type(self).__name__} has no parameter {unknown[0]!r}; it has {', '.join(merged)}"
            )
        if any(params.get(name) is not None for name in self.strengths):
            merged.update(dict.fromkeys(self.strengths))
        return type(self)(**merged | params)

    def seeded(self, random_state: Any) -> Self:
        """A copy, which is given ``random_state`` if it takes one and has none."""
        is_unseeded = self.get_params().get("random_state", 0) is None
        return self.with_params(random_state=random_state) if is_unseeded else copy.copy(self)

    def set_params(self, **params: Any) -> Self:
        """`with_params` in place, for scikit-learn's searches."""
        vars(self).update(vars(self.with_params(**params)))
        return self

    def __copy__(self) -> Self:
        # Every result holds a copy of its rule, and the general way takes as long as a small solve.
        twin = object.__new__(type(self))
        twin.__dict__ = self.__dict__.copy()
        return twin

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Parameters) or type(other) is not type(self):
            return False
        # A pickle lacks the fields that were added after it, and they take their defaults.
        return _key(self.get_params() | vars(self)) == _key(other.get_params() | vars(other))

    def __hash__(self) -> int:
        return hash((type(self), _key(list(self.get_params().values()))))

    def __repr__(self) -> str:
        changed = [
            f"{name}={_in_one_line(value)}"
            for name, value in self.get_params().items()
            if not hasattr(type(self), name) or _key(value) != _key(getattr(type(self), name))
        ]
        return f"{type(self).__name__}({', '.join(changed)})"


def _is_symbol(value: Any) -> bool:
    """Whether it is a cvxpy expression, without importing cvxpy."""
    return hasattr(value, "is_dpp")


def _key(value: Any) -> Any:
    """A stand-in that hashes, and whose ``==`` gives one truth value."""
    if _is_symbol(value):
        return "symbol", id(value)
    if isinstance(value, dict):
        return tuple((name, _key(value[name])) for name in sorted(value, key=repr))
    if isinstance(value, list | tuple):
        return tuple(map(_key, value))
    if sparse.issparse(value):
        entries = sparse.coo_array(value, copy=True)
        entries.sum_duplicates()
        entries.eliminate_zeros()
        return entries.shape, _key([*entries.coords, entries.data])
    if not hasattr(value, "__array__") or isinstance(value, np.generic):
        return value
    array = np.asarray(value)
    if array.dtype.kind in "biuf":
        return array.shape, (array.astype(np.float64) + 0.0).tobytes()
    return array.shape, _key(array.ravel().tolist())


def _in_one_line(value: Any) -> str:
    text = repr(value)
    return " ".join(text.split()) if "\n" in text else text


def _asking_for_names(init: Callable[..., None]) -> Callable[..., None]:
    """A bare number could be any of a rule's strengths, so the error asks which."""
    positional = init.__code__.co_varnames[1 : init.__code__.co_argcount]

    @functools.wraps(init)
    def checked(rule: Parameters, *values: Any, **params: Any) -> None:
        if len(values) > len(positional) and (unnamed := set(rule.strengths) - set(positional)):
            name, value = type(rule).__name__, values[len(positional)]
            given = "".join(f"{earlier!r}, " for earlier in values[: len(positional)])
            calls = [f"{name}({given}{key}={value!r})" for key in rule.strengths if key in unnamed]
            raise TypeError(f"which strength is {value!r}? Name it: {' or '.join(calls)}")
        init(rule, *values, **params)

    return checked
