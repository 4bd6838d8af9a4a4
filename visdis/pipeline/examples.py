"""The bags as a training set."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from visdis.method.arrays import Floats, Rows
from visdis.pipeline.corrections import placements
from visdis.pipeline.memo import step_key
from visdis.types import Bag, Correction, QueryAnalysis


@dataclass(frozen=True, eq=False)
class Examples:
    """Every bag's pictures, noise and all, less those that the user dropped."""

    analysis: QueryAnalysis
    names: tuple[str, ...]
    rows: Rows
    senses: Rows  # each row's bag

    @classmethod
    def of(cls, analysis: QueryAnalysis, bags: Sequence[Bag], corrections: Iterable[Correction]) -> "Examples":
        dropped = {id for id, home in placements(bags, corrections).items() if home is None}
        rows = [analysis.index.rows([p for p in bag.pictures if p.id not in dropped] or bag.pictures) for bag in bags]
        senses = np.repeat(np.arange(len(bags)), list(map(len, rows)))
        return cls(analysis, tuple(bag.name for bag in bags), np.concatenate(rows), senses)

    @property
    def ids(self) -> list[str]:
        return self.analysis.index.ids(self.rows)

    @property
    def vectors(self) -> Floats:
        return self.analysis.evidence.vectors[self.rows]

    def key(self, step: str, *inputs: Any) -> str:
        """For a step that learns from these examples."""
        return step_key(step, self.analysis.model, self.ids, self.senses, *inputs)
