"""What BLEU and chrF share: a figure for the whole dataset, under sacreBLEU's signature."""

from collections.abc import Mapping, Sequence
from typing import Any

from scoreyard.core.records import Item
from scoreyard.scoring.text.sides import ReferenceMetric


class CorpusMetric(ReferenceMetric):
    """A metric that also reports a corpus-level figure, from counts summed over responses."""

    references_per_item: int | None = None
    """For the signature. Counted before the run; 0 where it varies."""

    def inspect_references(self, references: list[str], item: Item) -> None:
        if self.references_per_item is None:
            self.references_per_item = len(references)
        elif self.references_per_item not in (0, len(references)):
            self.references_per_item = 0

    def figures(self, labels: Mapping[str, int], counts: Sequence[int]) -> dict[str, Any]:
        if not counts:
            return {}
        from sacrebleu import __version__

        references = self.references_per_item or "var"
        return {
            "corpus": min(100.0, self.corpus_score(counts)),
            "signature": f"nrefs:{references}|case:mixed|{self.settings()}|version:{__version__}",
        }

    def corpus_score(self, counts: Sequence[int]) -> float:
        """Return the figure, 0..100, for summed `Score.counts`."""
        raise NotImplementedError

    def settings(self) -> str:
        """Return the metric's own part of the signature."""
        raise NotImplementedError
