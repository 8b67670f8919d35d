"""chrF, with sacreBLEU's defaults and statistics."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from scoreyard.core.records import Item, Score
from scoreyard.scoring.text.corpus import CorpusMetric
from scoreyard.scoring.text.sides import SIDE_OPTIONS

ORDER = 6
BETA = 2

_BITS = 21  # Enough for any character, so three fit in one integer with a bit to spare.
_SHORTENINGS = np.array([[2 * _BITS], [_BITS], [0]], np.uint64)


class Chrf(CorpusMetric):
    """The F-score of character n-grams (chrF), for each response and for the dataset."""

    type: Literal["chrf"] = "chrf"

    cpu_bound = True
    http_options = SIDE_OPTIONS | {"references_per_item"}

    def compare(self, text: str, references: list[str], item: Item) -> Score:
        own, *wanted = ("".join(each.split()) for each in (text, *references))
        counts = max((_counts(own, each) for each in wanted), key=_f_score)
        return Score(_f_score(counts), steps=self.steps(text), counts=counts)

    def corpus_score(self, counts: Sequence[int]) -> float:
        return 100 * _f_score(counts)

    def settings(self) -> str:
        return f"eff:yes|nc:{ORDER}|nw:0|space:no"


def _counts(own: str, wanted: str) -> list[int]:
    """For each order: the n-grams of the output, of the reference, and of both."""
    counts = []
    for skipped, both in enumerate(_shared(own, wanted)):
        mine, theirs = max(len(own) - skipped, 0), max(len(wanted) - skipped, 0)
        counts += [mine if theirs else 0, theirs, both]
    return counts


def _shared(own: str, wanted: str) -> list[int]:
    # Neither has white space, so an n-gram that runs past its text's end matches nothing.
    grams = _numbered_ngrams(f"{own} {wanted}") << 1
    grams[:, len(own) + 1 :] |= 1
    # Sorted, the output's copies of an n-gram come just before the reference's.
    grams.sort()
    fresh = np.ones(grams.size + 1, bool)
    fresh[:-1].reshape(grams.shape)[:, 1:] = grams[:, 1:] != grams[:, :-1]
    edges = np.flatnonzero(fresh)
    copies, numbers, orders = np.diff(edges), grams.take(edges[:-1]), edges[:-1] // grams.shape[1]
    met = np.flatnonzero((numbers[:-1] ^ numbers[1:] == 1) & (orders[:-1] == orders[1:]))
    totals = np.bincount(orders[met], np.minimum(copies[met], copies[met + 1]), ORDER)
    return list(map(int, totals.tolist()))


def _numbered_ngrams(text: str) -> NDArray[np.uint64]:
    """Return orders x starts. Within an order, equal numbers stand for equal n-grams."""
    size, padded = len(text), text + "\n" * (ORDER - 1)
    codes = np.frombuffer(padded.encode("utf-32-le", "surrogatepass"), "<u4").astype(np.uint64)
    triples = codes[:-2] << 2 * _BITS | codes[1:-1] << _BITS | codes[2:]
    # A longer n-gram is known by its first three characters and its last three.
    ranks = np.unique(triples, return_inverse=True)[1].astype(np.uint64)
    firsts = ranks[:size] << 31
    longer = [firsts | ranks[skip : skip + size] for skip in (1, 2, 3)]
    return np.concatenate([triples[:size] >> _SHORTENINGS, longer])


def _f_score(counts: Sequence[int]) -> float:
    orders = zip(counts[::3], counts[1::3], counts[2::3], strict=True)
    shares = [(both / own, both / wanted) for own, wanted, both in orders if own and wanted]
    if not any(precision for precision, _ in shares):
        return 0.0
    precision, recall = (sum(column) / len(shares) for column in zip(*shares, strict=True))
    return min(1.0, (1 + BETA**2) * precision * recall / (BETA**2 * precision + recall))
