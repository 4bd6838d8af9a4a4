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

MIN_TRUSTED_CONFIDENCE = 0.05  # under which a box may lie on anything
_MIN_STORED_CONFIDENCE = 0.01  # under which no box but the surest is stored
_MIN_SHARE_OF_SUREST = 0.5  # of its confidence, from which another box counts as one more instance
_PICTURES_PER_SAVE = 20  # as each name takes a transaction
_NUMBERS_PER_BOX = 5  # its four sides and its confidence


@dataclass(frozen=True)
class Detector:
    """Finds boxes in the store, or else with OWL-ViT."""

    store: Store
    progress: Progress
    key: str  # under which the boxes are stored

    def find(self, wanted: Iterable[Wanted]) -> dict[Wanted, tuple[Detection, ...]]:
        """Return the instances of each name in its picture."""
        return {key: instances(rows) for key, rows in self._read_or_detect(wanted).items()}

    def known(self, wanted: Iterable[Wanted]) -> dict[Wanted, tuple[Detection, ...]]:
        """Return the instances that are stored, which needs no model."""
        return {key: instances(rows) for key, rows in self._read(set(wanted)).items()}

    def boxed(self, predictions: Sequence[Prediction]) -> list[Prediction]:
        """Return the predictions, each with the boxes of its nearest sense."""
        found = self.find((each.picture.id, each.nearest) for each in predictions if each.nearest)
        boxed = []
        for prediction in predictions:
            wanted = prediction.picture.id, prediction.nearest or ""
            boxed.append(with_boxes(prediction, found.get(wanted, ())))
        return boxed

    def table(self, wanted: Iterable[Wanted], new_ids: Mapping[str, str]) -> Arrays:
        """Return the boxes as a pack holds them: in rows of one width, named by the pictures' ids in the pack."""
        width = _NUMBERS_PER_BOX * owlvit.MAX_BOXES_PER_NAME
        table = {}
        for (id, name), rows in self._read_or_detect(wanted).items():
            table[f"{new_ids[id]} {name}"] = np.pad(rows, (0, width - len(rows)))
        return table

    def _read(self, wanted: set[Wanted]) -> dict[Wanted, Floats]:
        ids_by_name = defaultdict(list)
        for id, name in wanted:
            ids_by_name[name].append(id)
        known: dict[Wanted, Floats] = {}
        for name, ids in ids_by_name.items():
            stored = self.store.computed.vectors(f"{self.key}|{name}", ids)
            for id, (rows, _) in stored.items():
                known[id, name] = rows
        return known

    def _read_or_detect(self, wanted: Iterable[Wanted]) -> dict[Wanted, Floats]:
        distinct = set(wanted)
        known = self._read(distinct)
        names_by_id = defaultdict(list)
        for id, name in sorted(distinct - known.keys()):
            names_by_id[id].append(name)
        unsaved: dict[str, Arrays] = defaultdict(dict)
        with while_waiting(self.progress) as report:
            try:
                for done, (id, names) in enumerate(names_by_id.items()):
                    report("Detecting the boxes", done, len(names_by_id))
                    found = owlvit.find_boxes(decode(self.store.pictures.get(id)), names)
                    for name, rows in zip(names, found, strict=True):
                        count = max(1, np.count_nonzero(rows[:, 4] >= _MIN_STORED_CONFIDENCE))
                        known[id, name] = unsaved[name][id] = rows[:count].ravel()
                    if (done + 1) % _PICTURES_PER_SAVE == 0:
                        self._save(unsaved)
            finally:
                self._save(unsaved)
        return known

    def _save(self, unsaved: dict[str, Arrays]) -> None:
        while unsaved:
            name, rows_by_id = unsaved.popitem()
            self.store.computed.add_vectors(f"{self.key}|{name}", rows_by_id)


def instances(rows: Floats) -> tuple[Detection, ...]:
    """Return the surest box, and those that are nearly as sure. How sure OWL-ViT gets depends on the name."""
    rows = rows.astype(float).reshape(-1, _NUMBERS_PER_BOX).clip(0, 1).round(4)
    has_area = np.all(rows[:, :2] < rows[:, 2:4], axis=1)
    detections = [Detection(tuple(row[:4]), row[4]) for row in rows[has_area].tolist()]
    if not detections:
        return ()
    surest, *others = detections
    least = max(_MIN_SHARE_OF_SUREST * surest.confidence, MIN_TRUSTED_CONFIDENCE)
    nearly_as_sure = [other for other in others if other.confidence >= least]
    return (surest, *nearly_as_sure)


def with_boxes(prediction: Prediction, boxes: tuple[Detection, ...]) -> Prediction:
    """Return the prediction with the detector's boxes in place of SGN's, if there are any."""
    return replace(prediction, box=boxes[0].box, boxes=boxes) if boxes else prediction
