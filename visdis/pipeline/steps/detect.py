"""Detect: box every instance of a sense in the pictures that leave visdis. Nothing else depends on these boxes."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from visdis.encoders import owlvit
from visdis.images.decode import decode
from visdis.model.arrays import Arrays, Floats
from visdis.progress import Progress, while_waiting
from visdis.store import Store
from visdis.types import Detection, Prediction

Wanted = tuple[str, str]  # a stored picture's id, and the name of what to find in it

GUESS = 0.05  # confidence, under which a box may lie on anything
_NEGLIGIBLE = 0.01  # confidence, under which no box but the surest is stored
_SAVED_AT_ONCE = 20  # pictures, as each name takes a transaction
_RIVAL = 0.5  # of the surest box's confidence, from which another box counts as one more instance


@dataclass(frozen=True)
class Detector:
    """Finds boxes in the store, or else with OWL-ViT."""

    store: Store
    progress: Progress
    key: str  # under which the boxes are stored

    def find(self, wanted: Iterable[Wanted]) -> dict[Wanted, tuple[Detection, ...]]:
        return {each: instances(rows) for each, rows in self._measure(wanted).items()}

    def known(self, wanted: Iterable[Wanted]) -> dict[Wanted, tuple[Detection, ...]]:
        """Those that need no model."""
        return {each: instances(rows) for each, rows in self._read(set(wanted)).items()}

    def boxed(self, predictions: Sequence[Prediction]) -> list[Prediction]:
        """With the boxes of each one's nearest sense."""
        found = self.find((each.picture.id, each.nearest) for each in predictions if each.nearest)
        return [with_boxes(each, found.get((each.picture.id, each.nearest or ""), ())) for each in predictions]

    def table(self, wanted: Iterable[Wanted], new_ids: Mapping[str, str]) -> Arrays:
        """For a pack, whose pictures have ids of their own."""
        width = 5 * owlvit.MAX_BOXES_PER_NAME
        measured = self._measure(wanted).items()
        return {f"{new_ids[id]} {name}": np.pad(rows, (0, width - len(rows))) for (id, name), rows in measured}

    def _read(self, wanted: set[Wanted]) -> dict[Wanted, Floats]:
        ids_by_name = defaultdict(list)
        for id, name in wanted:
            ids_by_name[name].append(id)
        known: dict[Wanted, Floats] = {}
        for name, ids in ids_by_name.items():
            stored = self.store.computed.vectors(f"{self.key}|{name}", ids)
            known |= {(id, name): rows for id, (rows, _) in stored.items()}
        return known

    def _measure(self, wanted: Iterable[Wanted]) -> dict[Wanted, Floats]:
        known = self._read(wanted := set(wanted))
        lacking = defaultdict(list)
        for id, name in sorted(wanted - known.keys()):
            lacking[id].append(name)
        unsaved: dict[str, Arrays] = defaultdict(dict)
        with while_waiting(self.progress) as report:
            try:
                for done, (id, names) in enumerate(lacking.items()):
                    report("Detecting the boxes", done, len(lacking))
                    found = owlvit.find_boxes(decode(self.store.pictures.get(id)), names)
                    for name, rows in zip(names, found, strict=True):
                        count = max(1, np.count_nonzero(rows[:, 4] >= _NEGLIGIBLE))
                        known[id, name] = unsaved[name][id] = rows[:count].ravel()
                    if (done + 1) % _SAVED_AT_ONCE == 0:
                        self._save(unsaved)
            finally:
                self._save(unsaved)
        return known

    def _save(self, unsaved: dict[str, Arrays]) -> None:
        while unsaved:
            name, rows_by_id = unsaved.popitem()
            self.store.computed.add_vectors(f"{self.key}|{name}", rows_by_id)


def instances(rows: Floats) -> tuple[Detection, ...]:
    """The surest box and its rivals. How sure OWL-ViT gets depends on the name, so the bar moves with it."""
    rows = rows.astype(float).reshape(-1, 5).clip(0, 1).round(4)
    rows = rows[np.all(rows[:, :2] < rows[:, 2:4], axis=1)]
    found = [Detection(tuple(row[:4]), row[4]) for row in rows.tolist()]
    return (*found[:1], *(each for each in found[1:] if each.confidence >= max(_RIVAL * found[0].confidence, GUESS)))


def with_boxes(prediction: Prediction, boxes: tuple[Detection, ...]) -> Prediction:
    return replace(prediction, box=boxes[0].box, boxes=boxes) if boxes else prediction
