"""A region, as the search finds it and as the user gets it."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np


class Selector(Protocol):
    def select(self, data: Any) -> np.ndarray: ...


@dataclass(frozen=True, eq=False)
class Region:
    """A part of the data where the loss is high.

    Attributes
    ----------
    description
        Conditions on the table's own columns, in pandas' words; or, on a neighbour graph, the
        words or the rows that are typical of it.
    mask
        True for each row that is in it.
    share
        Its share of the rows that the metric counts, by their weights.
    mean_loss, interval
        Its mean loss and that mean's 95% interval, on rows whose own losses did not decide
        whether they are in it.
    columns
        The columns in the description.
    shifted_share
        Its share after the headline's shift.
    label
        The description in plain words.
    typical_rows, words
        On a neighbour graph: the positions of its most central rows, and the words that set its
        texts apart.
    cause, explanation
        From `audit`: ``"off"`` where the model's errors here can be predicted, so that training
        can mend them, and ``"noisy"`` where they cannot; and a sentence that says so.
    """

    description: str
    mask: np.ndarray = field(repr=False)
    share: float
    mean_loss: float
    interval: tuple[float, float]
    columns: tuple[str, ...] = field(repr=False)
    shifted_share: float = np.nan
    label: str = field(default="", repr=False)
    typical_rows: tuple[int, ...] = field(default=(), repr=False)
    words: tuple[str, ...] = field(default=(), repr=False)
    cause: str | None = None
    explanation: str = field(default="", repr=False)
    selector: Selector | None = field(default=None, repr=False)

    def select(self, X: Any) -> np.ndarray:
        """The region's mask on other data.

        ``X`` is what the region was found on: a table with the same columns, embeddings of the
        same width, or texts. A new embedding or text is in it if most of its nearest rows are.
        """
        if self.selector is None:
            raise ValueError("this region was stored by gwsolve 0.1.0; run stress_test again")
        return self.selector.select(X)


class Found(NamedTuple):
    """A confirmed region, over the analysed rows.

    Its loss is measured on the ``judges``, and a shift towards it moves weight to ``targets``.
    """

    mask: np.ndarray
    judges: np.ndarray
    targets: np.ndarray
    selector: Selector
    description: str = ""
    label: str = ""
    columns: tuple[str, ...] = ()
    typical_rows: tuple[int, ...] = ()
    words: tuple[str, ...] = ()
