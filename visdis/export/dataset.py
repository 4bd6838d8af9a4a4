"""The data set: a folder of pictures for each sense, and the manifest."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from visdis.errors import VisdisError
from visdis.export.copies import best_copies
from visdis.export.manifest import Entry, write_manifest
from visdis.export.names import folder_names
from visdis.export.split import held_for_test
from visdis.pipeline import Pipeline
from visdis.progress import while_waiting

_UNSPLIT = "its sense has too few pictures to split"


@dataclass(frozen=True)
class DatasetOptions:
    crop: bool = False  # to SGN's box
    originals: bool = False  # download web pictures at full size
    test_share: float = 0.0  # of each sense; 0 makes no split

    def __post_init__(self) -> None:
        if not 0 <= self.test_share < 1:
            raise VisdisError(f"The test share must be from 0 to under 1, such as 0.2, not {self.test_share:g}.")


@dataclass(frozen=True)
class Written:
    """What a data set came to."""

    senses: int
    pictures: int
    tests: int  # of those pictures, in the test split
    warnings: tuple[str, ...]


def fill_dataset(pipeline: Pipeline, entries: Sequence[Entry], folder: Path, options: DatasetOptions) -> Written:
    """Write into a staged folder, and note in each entry what became of it."""
    if not any(entry.kept for entry in entries):
        raise VisdisError("There is nothing to export: no sense was found, or none kept a picture.")
    if options.test_share:
        _split(pipeline, [entry for entry in entries if entry.kept], options.test_share)
    kept = [entry for entry in entries if entry.kept]
    if not kept:
        raise VisdisError("No sense has enough pictures for a train and test split. Export without one.")
    _write_pictures(pipeline, kept, folder, options)
    write_manifest(entries, folder / "manifest.csv")
    tests = sum(entry.split == "test" for entry in kept)
    return Written(len({entry.label for entry in kept}), len(kept), tests, _warnings(entries))


def _split(pipeline: Pipeline, kept: Sequence[Entry], share: float) -> None:
    ids = {entry.picture.id for entry in kept}
    vectors = pipeline.store.computed.vectors(kept[0].model, ids)
    if len(vectors) < len(ids):
        raise VisdisError("The cache lacks features that the split needs. Run each keyword again, with one backbone.")
    senses = defaultdict(list)
    for entry in kept:
        senses[entry.label].append(entry)
    test = held_for_test(([entry.picture for entry in sense] for sense in senses.values()), vectors, share)
    for sense in senses.values():
        # ImageFolder numbers the folders that it finds, so a sense on one side only would shift the labels.
        on_both_sides = len({entry.picture.id in test for entry in sense}) == 2
        for entry in sense:
            if on_both_sides:
                entry.split = "test" if entry.picture.id in test else "train"
            else:
                entry.kept, entry.reason = False, _UNSPLIT


def _write_pictures(pipeline: Pipeline, kept: Sequence[Entry], folder: Path, options: DatasetOptions) -> None:
    names = folder_names(entry.label for entry in kept)
    uses = defaultdict(list)
    for entry in kept:
        uses[entry.picture].append(entry)
    copies = best_copies(pipeline, kept[0].source, uses, originals=options.originals)
    with closing(copies), while_waiting(pipeline.progress) as report:
        for done, (picture, copy) in enumerate(copies):
            report("Writing the pictures", done, len(uses))
            for entry in uses[picture]:
                data, suffix = copy.as_file(entry.box if options.crop else None)
                path = Path("images", entry.split, names[entry.label], picture.id[:16] + suffix)
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                (folder / path).write_bytes(data)
                entry.path, entry.note = path.as_posix(), copy.note


def _warnings(entries: Sequence[Entry]) -> tuple[str, ...]:
    written = {entry.label for entry in entries if entry.kept}
    unsplit = {entry.label for entry in entries if entry.reason == _UNSPLIT}
    warnings = [
        f"{label[1]} is left out: it " + ("has too few pictures to split." if label in unsplit else "kept no picture.")
        for label in sorted({entry.label for entry in entries if entry.sense} - written)
    ]
    if small := sum(bool(entry.note) for entry in entries):
        warnings.append(f"The cache's small copy stands in for {small} of the pictures. The manifest's notes say why.")
    return tuple(warnings)
