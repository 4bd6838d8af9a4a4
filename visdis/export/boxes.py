"""The detector's boxes, for a data set's pictures and for those that an exported classifier has sorted."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from statistics import median

from visdis.encoders.owlvit import find_boxes
from visdis.errors import BadPicture
from visdis.export.manifest import Entry
from visdis.images.decode import compact, decode
from visdis.model.arrays import Box
from visdis.pipeline import Pipeline
from visdis.pipeline.steps.detect import GUESS, instances, with_boxes
from visdis.progress import Progress, silent, while_waiting
from visdis.sources.locations import Locations
from visdis.types import Detection, Prediction

UNSURE = "the detector is not sure enough of its box"
_SURE_OF_OTHER = 0.3  # confidence. The bar is higher for a sense that the picture is not known to show
_SAME_OBJECT = 0.3  # IoU

Label = tuple[str, str]  # a keyword and a sense


def detect_in(pipeline: Pipeline, kept: Sequence[Entry], least: float, others: Collection[Label] = ()) -> None:
    """Give each entry its boxes of at least this confidence, and drop those that have none.

    Objects of the senses in `others` are boxed too, as a trainer takes whatever has no box for background.
    """
    names = {sense for _, sense in others}
    wanted = [(entry.picture.id, name) for entry in kept for name in {entry.sense, *names}]
    found = pipeline.detector(kept[0].source).find(wanted)
    for entry in kept:
        own = found[entry.picture.id, entry.sense]
        entry.boxes = tuple(each for each in own if each.confidence >= least)
        if not entry.boxes:
            entry.kept, entry.reason = False, UNSURE
            continue
        entry.box = entry.boxes[0].box
        candidates = {label: found[entry.picture.id, label[1]] for label in others if label[1] != entry.sense}
        entry.other_boxes = _other_objects(entry.boxes, candidates, max(least, _SURE_OF_OTHER))


def _other_objects(
    own: Sequence[Detection], candidates: Mapping[Label, Sequence[Detection]], least: float
) -> tuple[tuple[Label, Detection], ...]:
    """Return the sure boxes that lie on no boxed object. An object that answers to two names keeps one."""
    sure = [(label, each) for label in sorted(candidates) for each in candidates[label] if each.confidence >= least]
    sure.sort(key=lambda pair: -pair[1].confidence)
    taken, objects = [each.box for each in own], []
    for label, detection in sure:
        if not any(_is_same_object(detection.box, box) for box in taken):
            taken.append(detection.box)
            objects.append((label, detection))
    return tuple(objects)


def _is_same_object(a: Box, b: Box) -> bool:
    shared = _area((max(a[0], b[0]), max(a[1], b[1]), min(a[2], b[2]), min(a[3], b[3])))
    return shared / (_area(a) + _area(b) - shared) >= _SAME_OBJECT


def _area(box: Box) -> float:
    return max(box[2] - box[0], 0) * max(box[3] - box[1], 0)


def doubts(entries: Sequence[Entry]) -> list[str]:
    """The detector boxes something for any name, even one that is no object's."""
    confidences = defaultdict(list)
    for entry in entries:
        if entry.kept and entry.boxes:
            confidences[entry.label].append(entry.boxes[0].confidence)
    return [
        f'The detector hardly sees "{sense}", so many of its boxes are guesses. It goes by the name: '
        "rename the sense to the object's plain name, or set a least confidence."
        for (_, sense), some in sorted(confidences.items())
        if median(some) < GUESS
    ]


def detect_in_files(predictions: Sequence[Prediction], progress: Progress = silent) -> list[Prediction]:
    """With no store. A large picture is seen as the store's small copy, so that the boxes are those of a run."""
    boxed = []
    with while_waiting(progress) as report:
        for done, each in enumerate(predictions):
            report("Detecting the boxes", done, len(predictions))
            [(_, data)] = Locations().read([each.picture.hit])
            if isinstance(data, BadPicture):
                raise BadPicture(f"{each.picture.hit.file} cannot be read any more: {data}")
            [rows] = find_boxes(decode(compact(data)), [each.nearest or ""])
            boxed.append(with_boxes(each, instances(rows)))
    return boxed
