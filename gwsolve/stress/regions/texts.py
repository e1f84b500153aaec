"""Texts as counts of words: coordinates for them, and the words that set some of them apart."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import rel_entr
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, CountVectorizer, TfidfTransformer

from gwsolve.arguments.arrays import Floats

#: Scripts without spaces (Thai, kana and Han) give a token a character.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
#: Python takes no vowel sign of India's scripts for a letter.
_TOKEN = rf"[{_UNSPACED}]|(?:[^\W{_UNSPACED}]|[\u0900-\u0963\u0966-\u0dff]){{2,}}"
_WORDS = 5


def as_texts(text: Any, name: str = "text") -> list[str]:
    """One string a row. A gap is an empty one."""
    if isinstance(text, str | bytes) or not np.iterable(text) or getattr(text, "ndim", 1) != 1:
        raise TypeError(f"{name} must hold one string a row, such as a list or a column of them")
    texts = list(text)
    for position, item in enumerate(texts):
        if not isinstance(item, str):
            if not (pd.api.types.is_scalar(item) and pd.isna(item)):
                raise TypeError(f"{name}[{position}] is {item!r}, not a string; convert it")
            texts[position] = ""
    return texts


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """``counts`` has 1 for each word of each text."""

    counter: Any
    counts: sparse.csr_array

    @classmethod
    def of(cls, texts: list[str]) -> "Vocabulary":
        counter = CountVectorizer(token_pattern=_TOKEN, binary=True)
        try:
            return cls(counter, sparse.csr_array(counter.fit_transform(texts)))
        except ValueError:
            raise ValueError("text has no words in any row; pass the texts themselves") from None

    def coordinates(self, texts: Any = None) -> sparse.csr_array:
        """TF-IDF rows of unit length, for these texts or others."""
        counts = self.counts if texts is None else self.counter.transform(as_texts(texts, "X"))
        return sparse.csr_array(TfidfTransformer().fit(self.counts).transform(counts))

    def shares(self, weights: Floats) -> Floats:
        """The share of the weight whose text has each word."""
        return np.asarray(weights @ self.counts / weights.sum())

    def telling(self, inside: Floats, overall: Floats) -> list[tuple[str, float, float]]:
        """The words that ``inside`` weights favour most, with their shares before and after."""
        before, after = self.shares(overall), self.shares(inside)
        words, gains = (
            self.counter.get_feature_names_out(),
            rel_entr(after, before) - after + before,
        )
        ranked = np.argsort(-gains * (after > before), kind="stable")[: 10 * _WORDS]
        kept = [j for j in ranked if after[j] > before[j] and words[j] not in ENGLISH_STOP_WORDS]
        return [(str(words[j]), float(before[j]), float(after[j])) for j in kept[:_WORDS]]
