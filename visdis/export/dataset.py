"""The data set: a folder of pictures for each sense, and the manifest."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from visdis.errors import VisdisError
from visdis.export.boxes import UNSURE, detect_in, doubts
from visdis.export.copies import best_copies
from visdis.export.formats import CONVERTERS
from visdis.export.manifest import Entry, add_to_manifest
from visdis.export.names import folder_names
from visdis.export.split import held_for_test
from visdis.params import FORMATS, Params
from visdis.pipeline import Pipeline
from visdis.pipeline.support.copies import index_of
from visdis.progress import while_waiting
from visdis.sources.files.ranked import listed
from visdis.types import Request

_UNWANTED = "its sense was not asked for"
_UNSPLIT = "its sense has too few pictures to split"


@dataclass(frozen=True)
class DatasetOptions:
    crop: bool = False  # to the surest box
    originals: bool = False  # download web pictures at full size
    test_share: float = 0.0  # of each sense; 0 makes no split
    format: str = "folders"
    only: tuple[str, ...] = ()  # the senses to write, by name; none means all
    boxes: str = "auto"
    min_confidence: float = 0.0  # of the detector in a box. A picture with no such box is left out

    def __post_init__(self) -> None:
        if self.format not in FORMATS:
            raise VisdisError(f"There is no format {self.format!r}. Choose from {', '.join(FORMATS)}.")
        if not 0 <= self.test_share < 1:
            raise VisdisError(f"The test share must be from 0 to under 1, such as 0.2, not {self.test_share:g}.")
        Params(boxes=self.boxes)  # which checks it
        if not 0 <= self.min_confidence < 1:
            raise VisdisError(f"The least confidence must be from 0 to under 1, not {self.min_confidence:g}.")
        if self.min_confidence and self.boxes == "saliency":
            raise VisdisError("Saliency boxes have no confidence. Choose the detector, or set no least confidence.")

    @property
    def needs_detector(self) -> bool:
        return self.boxes == "detector" or self.min_confidence > 0

    @property
    def wants_detector(self) -> bool:
        return self.needs_detector or (self.boxes == "auto" and (self.crop or self.format in ("coco", "yolo")))


@dataclass(frozen=True)
class Written:
    """What a data set came to."""

    senses: int
    pictures: int
    tests: int  # of those pictures, in the test split
    warnings: tuple[str, ...]


def fill_dataset(pipeline: Pipeline, runs: Iterable[Sequence[Entry]], folder: Path, options: DatasetOptions) -> Written:
    """Write into a staged folder. `runs` holds each keyword's entries, and is gone through twice."""
    labels = {entry.label for run in runs for entry in run if entry.kept}
    if not labels:
        raise VisdisError("There is nothing to export: no sense was found, or none kept a picture.")
    wanted = _wanted(labels, options.only)
    # A split and a format's index concern all keywords at once. Plain folders need one at a time in memory.
    parts = [list(chain(*runs))] if options.test_share or options.format != "folders" else runs
    names, written, warnings = folder_names(wanted), set(), []
    pictures = tests = small = unsure = 0
    for entries in parts:
        for entry in entries:
            if entry.kept and entry.label not in wanted:
                entry.kept, entry.reason = False, _UNWANTED
        if options.wants_detector and (kept := [entry for entry in entries if entry.kept]):
            warnings += _detect(pipeline, kept, options)
        if options.test_share and (kept := [entry for entry in entries if entry.kept]):
            _split(pipeline, kept, options.test_share)
        if kept := [entry for entry in entries if entry.kept]:
            _write_pictures(pipeline, kept, folder, options, names)
            CONVERTERS[options.format](kept, folder, options.crop)
        add_to_manifest(entries, folder)
        written |= {entry.label for entry in kept}
        pictures, tests = pictures + len(kept), tests + sum(entry.split == "test" for entry in kept)
        small += sum(bool(entry.note) for entry in kept)
        warnings += _left_out([entry for entry in entries if entry.label in wanted or not options.only])
        unsure += sum(entry.reason == UNSURE for entry in entries)
    if not pictures and unsure:
        raise VisdisError(f"Too few pictures have a box of confidence {options.min_confidence:g}. Set it lower.")
    if not pictures:
        raise VisdisError("No sense has enough pictures for a train and test split. Export without one.")
    if unsure:
        warnings.append(f"Pictures left out for lack of a box of confidence {options.min_confidence:g}: {unsure}.")
    if small:
        warnings.append(f"The cache's small copy stands in for {small} of the pictures. The manifest's notes say why.")
    return Written(len(written), pictures, tests, tuple(dict.fromkeys(warnings)))


def _wanted(labels: set[tuple[str, str]], only: Sequence[str]) -> set[tuple[str, str]]:
    senses = {sense.casefold(): sense for _, sense in sorted(labels)}
    if unknown := [name for name in only if name.casefold() not in senses]:
        raise VisdisError(
            f'There is no sense "{unknown[0]}" with pictures. Choose from {listed(list(senses.values()))}.'
        )
    return {label for label in labels if not only or label[1].casefold() in map(str.casefold, only)}


def _detect(pipeline: Pipeline, kept: Sequence[Entry], options: DatasetOptions) -> list[str]:
    """Returns warnings. A machine without the model can still export, unless the detector was asked for."""
    try:
        detect_in(pipeline, kept, options.min_confidence)
    except VisdisError as error:
        if options.needs_detector:
            raise
        return [f"The boxes come from saliency and are too loose to train on, as the detector could not run. {error}"]
    return doubts(kept)


def _split(pipeline: Pipeline, kept: Sequence[Entry], share: float) -> None:
    ids = {entry.picture.id for entry in kept}
    context = pipeline.context(Request(kept[0].keyword, kept[0].source))
    vectors = context.store.computed.vectors(kept[0].model, ids)
    if len(vectors) < len(ids):
        raise VisdisError("The cache lacks features that the split needs. Run each keyword again, with one backbone.")
    senses = defaultdict(list)
    for entry in kept:
        senses[entry.label].append(entry)
    pictures = sorted((entry.picture for entry in kept), key=lambda picture: picture.id)
    index = index_of(context.loader, pictures, vectors)
    test = held_for_test(([entry.picture for entry in sense] for sense in senses.values()), index, share)
    for sense in senses.values():
        # ImageFolder numbers the folders that it finds, so a sense on one side only would shift the labels.
        on_both_sides = len({entry.picture.id in test for entry in sense}) == 2
        for entry in sense:
            if on_both_sides:
                entry.split = "test" if entry.picture.id in test else "train"
            else:
                entry.kept, entry.reason = False, _UNSPLIT


def _write_pictures(
    pipeline: Pipeline,
    kept: Sequence[Entry],
    folder: Path,
    options: DatasetOptions,
    names: Mapping[tuple[str, str], str],
) -> None:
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


def _left_out(entries: Sequence[Entry]) -> list[str]:
    written = {entry.label for entry in entries if entry.kept}
    unsplit = {entry.label for entry in entries if entry.reason == _UNSPLIT}
    return [
        f"{label[1]} is left out: it " + ("has too few pictures to split." if label in unsplit else "kept no picture.")
        for label in sorted({entry.label for entry in entries if entry.sense} - written)
    ]
