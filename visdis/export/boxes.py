"""The detector's boxes, for a data set's pictures and for those that an exported classifier has sorted."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import median

from visdis.encoders.owlvit import find_boxes
from visdis.errors import BadPicture
from visdis.export.manifest import Entry
from visdis.images.decode import compact, decode
from visdis.pipeline import Pipeline
from visdis.pipeline.steps.detect import GUESS, instances, with_boxes
from visdis.progress import Progress, silent, while_waiting
from visdis.sources.locations import Locations
from visdis.types import Prediction

UNSURE = "the detector is not sure enough of its box"


def detect_in(pipeline: Pipeline, kept: Sequence[Entry], least: float) -> None:
    """Give each entry its boxes of at least this confidence, and drop those that have none."""
    found = pipeline.detector(kept[0].source).find((entry.picture.id, entry.sense) for entry in kept)
    for entry in kept:
        entry.boxes = tuple(each for each in found[entry.picture.id, entry.sense] if each.confidence >= least)
        if entry.boxes:
            entry.box = entry.boxes[0].box
        else:
            entry.kept, entry.reason = False, UNSURE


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
            boxed.append(with_boxes(each, instances(find_boxes(decode(compact(data)), each.nearest or ""))))
    return boxed
