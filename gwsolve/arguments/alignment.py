"""Arguments are matched by position, so pandas objects must list their rows alike."""

from typing import Any


def require_aligned(**arguments: Any) -> None:
    """Refuse two indexes that hold the same labels in another order."""
    indexed = [(name, value.index) for name, value in arguments.items() if hasattr(value, "iloc")]
    for position, (name, index) in enumerate(indexed):
        for earlier, other in indexed[:position]:
            if len(index) != len(other) or index.equals(other):
                continue
            if index.isin(other).all() and other.isin(index).all():
                first = int((index != other).argmax())
                raise ValueError(
                    f"{earlier} and {name} have the same index labels in another order, first at "
                    f"position {first}; use {name}.loc[{earlier}.index], or pass plain arrays"
                )
