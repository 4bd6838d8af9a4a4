"""Numbers a data set's classes and orders its pictures, in the same way for every format."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from visdis.export.manifest import Entry
from visdis.export.names import Label

WEAK_LABELS_NOTICE = (
    "The senses and the boxes are weak labels: visdis found them with a model, and nobody drew or checked them."
)


class DatasetClass(NamedTuple):
    """One sense of one keyword, as a class of the data set."""

    number: int  # from 0
    name: str
    folder: str  # the name of the folder that holds its pictures


def number_classes(kept: Sequence[Entry]) -> dict[Label, DatasetClass]:
    """Return the classes, in the order in which torchvision's ImageFolder numbers their folders.

    If two keywords have a sense of the same name, each class's name includes its keyword.
    """
    folders = {entry.label: PurePosixPath(entry.path).parent.name for entry in kept}
    keywords_per_sense = Counter(sense for _, sense in folders)
    classes = {}
    for number, label in enumerate(sorted(folders, key=lambda label: folders[label])):
        keyword, sense = label
        name = sense if keywords_per_sense[sense] == 1 else f"{sense} ({keyword})"
        classes[label] = DatasetClass(number, name, folders[label])
    return classes


def shuffled_splits(kept: Sequence[Entry]) -> dict[str, list[Entry]]:
    """Return each split's entries, shuffled because a shard is read in order. Without a split, all are "train"."""
    splits = defaultdict(list)
    # An id is a hash, so sorting by it is a shuffle that every export repeats.
    for entry in sorted(kept, key=lambda entry: entry.picture.id):
        splits[entry.split or "train"].append(entry)
    return splits
