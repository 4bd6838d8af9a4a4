"""Runs the object detector on a data set's pictures, and on those that an exported classifier has classified."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from statistics import median

from visdis.encoders.owlvit import find_boxes
from visdis.errors import BadPicture
from visdis.export.manifest import Entry
from visdis.export.names import Label
from visdis.images.decode import compact, decode
from visdis.model.arrays import Box
from visdis.pipeline import Pipeline
from visdis.pipeline.steps.detect import MIN_TRUSTED_CONFIDENCE, instances, with_boxes
from visdis.progress import Progress, silent, while_waiting
from visdis.sources.locations import Locations
from visdis.types import Detection, Prediction

NO_CONFIDENT_BOX = "the detector is not sure enough of its box"  # a reason in the manifest
_MIN_CONFIDENCE_FOR_OTHER_SENSE = 0.3  # higher than usual, because the picture is not known to show that sense
_MIN_IOU_OF_SAME_OBJECT = 0.3


def detect_in(
    pipeline: Pipeline, kept: Sequence[Entry], min_confidence: float, other_labels: Collection[Label] = ()
) -> None:
    """Give each entry its boxes of at least this confidence, and drop the entries that have none.

    Objects of the senses in `other_labels` get boxes too, because a trainer takes whatever has no box for background.
    """
    other_senses = {sense for _, sense in other_labels}
    wanted = []
    for entry in kept:
        for sense in {entry.sense, *other_senses}:
            wanted.append((entry.picture.id, sense))
    detections = pipeline.detector(kept[0].source).find(wanted)

    for entry in kept:
        own_detections = detections[entry.picture.id, entry.sense]
        entry.boxes = tuple(detection for detection in own_detections if detection.confidence >= min_confidence)
        if not entry.boxes:
            entry.kept = False
            entry.reason = NO_CONFIDENT_BOX
            continue
        entry.box = entry.boxes[0].box
        candidates = {}
        for keyword, sense in other_labels:
            if sense != entry.sense:
                candidates[keyword, sense] = detections[entry.picture.id, sense]
        threshold = max(min_confidence, _MIN_CONFIDENCE_FOR_OTHER_SENSE)
        entry.other_boxes = _other_objects(entry.boxes, candidates, threshold)


def _other_objects(
    own: Sequence[Detection], candidates: Mapping[Label, Sequence[Detection]], min_confidence: float
) -> tuple[tuple[Label, Detection], ...]:
    """Return the confident candidates that cover no object that has a box. Of two for one object, the better wins."""
    confident = []
    for label in sorted(candidates):
        for detection in candidates[label]:
            if detection.confidence >= min_confidence:
                confident.append((label, detection))
    confident.sort(key=lambda pair: -pair[1].confidence)

    taken_boxes = [detection.box for detection in own]
    objects = []
    for label, detection in confident:
        if all(_iou(detection.box, box) < _MIN_IOU_OF_SAME_OBJECT for box in taken_boxes):
            taken_boxes.append(detection.box)
            objects.append((label, detection))
    return tuple(objects)


def _iou(a: Box, b: Box) -> float:
    intersection = _area((max(a[0], b[0]), max(a[1], b[1]), min(a[2], b[2]), min(a[3], b[3])))
    return intersection / (_area(a) + _area(b) - intersection)


def _area(box: Box) -> float:
    x0, y0, x1, y1 = box
    return max(x1 - x0, 0) * max(y1 - y0, 0)


def low_confidence_warnings(entries: Sequence[Entry]) -> list[str]:
    """Return a warning for each sense whose boxes are mostly guesses. The detector finds a box for any name at all."""
    confidences = defaultdict(list)
    for entry in entries:
        if entry.kept and entry.boxes:
            confidences[entry.label].append(entry.boxes[0].confidence)
    warnings = []
    for (_, sense), sense_confidences in sorted(confidences.items()):
        if median(sense_confidences) < MIN_TRUSTED_CONFIDENCE:
            warnings.append(
                f'The detector rarely finds "{sense}", so many of its boxes are guesses. It searches by the name: '
                "rename the sense to the object's plain name, or set a least confidence."
            )
    return warnings


def detect_in_files(predictions: Sequence[Prediction], progress: Progress = silent) -> list[Prediction]:
    """Return the predictions with the detector's boxes. This reads the pictures' files and needs no store."""
    with_detections = []
    with while_waiting(progress) as report:
        for done, prediction in enumerate(predictions):
            report("Detecting the boxes", done, len(predictions))
            hit = prediction.picture.hit
            [(_, data)] = Locations().read([hit])
            if isinstance(data, BadPicture):
                raise BadPicture(f"{hit.file} cannot be read any more: {data}")
            image = decode(compact(data))  # shrunk as the store would, so that the boxes equal those of a run
            [rows] = find_boxes(image, [prediction.nearest or ""])
            with_detections.append(with_boxes(prediction, instances(rows)))
    return with_detections
