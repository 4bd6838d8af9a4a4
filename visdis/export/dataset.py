"""Writes the data set: a folder of pictures for each sense, and the manifest."""

import shutil
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from visdis.corpus.copies import index_of
from visdis.errors import VisdisError
from visdis.export.boxes import NO_CONFIDENT_BOX, detect_in, low_confidence_warnings
from visdis.export.copies import best_copies
from visdis.export.formats import CONVERTERS
from visdis.export.manifest import Entry, add_to_manifest, count_licences
from visdis.export.names import Label, folder_names
from visdis.export.options import DatasetOptions
from visdis.export.split import held_for_test
from visdis.images.decode import shorter_side
from visdis.pipeline import Pipeline
from visdis.progress import while_waiting
from visdis.sources.files.ranked import listed
from visdis.types import Index, Picture, Request

# Reasons in the manifest.
_NOT_ASKED_FOR = "its sense was not asked for"
_TOO_FEW_TO_SPLIT = "its sense has too few pictures to split"
_TOO_SMALL = "least size: the copy that could be exported is too small"

_UNSPLIT_FOLDER = "unsplit"  # holds the pictures until their split is known


@dataclass(frozen=True)
class Written:
    """A summary of a data set that has been written."""

    senses: int
    pictures: int
    tests: int  # how many of those pictures are in the test split
    warnings: tuple[str, ...]
    licences: dict[str, int]  # the number of pictures under each, the commonest first

    @property
    def licence_summary(self) -> str:
        counts = ", ".join(f"{name} ({count:,})" for name, count in self.licences.items())
        return f"Licences: {counts}."


@dataclass
class _Totals:
    """Counts over all the entries that have been handled so far."""

    labels: set[Label] = field(default_factory=set)
    licences: Counter[str] = field(default_factory=Counter)
    reasons: Counter[str] = field(default_factory=Counter)
    tests: int = 0
    smaller_copies: int = 0

    def add(self, entries: Sequence[Entry]) -> None:
        kept = _kept(entries)
        self.licences += count_licences(kept)
        self.reasons.update(entry.reason for entry in entries)
        for entry in kept:
            self.labels.add(entry.label)
            if entry.split == "test":
                self.tests += 1
            if entry.note:
                self.smaller_copies += 1


def fill_dataset(pipeline: Pipeline, runs: Iterable[Sequence[Entry]], folder: Path, options: DatasetOptions) -> Written:
    """Write a data set into an empty folder. `runs` holds each keyword's entries, and is iterated twice."""
    names = folder_names(_wanted_labels(runs, options.only))
    # A split and a format's index involve all keywords at once. Plain folders need only one at a time in memory.
    parts = runs
    if options.split_share or options.format != "folders":
        parts = [list(chain.from_iterable(runs))]

    totals = _Totals()
    warnings = []
    for entries in parts:
        warnings += _write_part(pipeline, entries, folder, options, names)
        add_to_manifest(entries, folder)
        totals.add(entries)
        asked_for = [entry for entry in entries if entry.label in names or not options.only]
        warnings += _empty_sense_warnings(asked_for)
    if not totals.labels:
        raise VisdisError(_why_empty(totals.reasons, options))
    warnings += _picture_warnings(totals, options)
    return Written(
        senses=len(totals.labels),
        pictures=totals.licences.total(),
        tests=totals.tests,
        warnings=tuple(dict.fromkeys(warnings)),
        licences=dict(totals.licences.most_common()),
    )


def _wanted_labels(runs: Iterable[Sequence[Entry]], only: Sequence[str]) -> set[Label]:
    """Return the labels that have pictures and, if `only` names any senses, are among those."""
    labels = set()
    for entries in runs:
        for entry in _kept(entries):
            labels.add(entry.label)
    if not labels:
        raise VisdisError("There is nothing to export: no sense was found, or none kept a picture.")
    if not only:
        return labels
    senses = {sense.casefold(): sense for _, sense in sorted(labels)}
    for name in only:
        if name.casefold() not in senses:
            raise VisdisError(f'There is no sense "{name}" with pictures. Choose from {listed(list(senses.values()))}.')
    wanted_senses = {name.casefold() for name in only}
    return {(keyword, sense) for keyword, sense in labels if sense.casefold() in wanted_senses}


def _write_part(
    pipeline: Pipeline, entries: Sequence[Entry], folder: Path, options: DatasetOptions, names: Mapping[Label, str]
) -> list[str]:
    """Write the pictures of the senses in `names`, and return warnings. Each step may drop some of the entries."""
    warnings = []
    for entry in _kept(entries):
        if entry.label not in names:
            _drop(entry, _NOT_ASKED_FOR)
    if options.wants_detector and _kept(entries):
        warnings += _detect(pipeline, _kept(entries), options, names)
    if _kept(entries):
        _write_pictures(pipeline, _kept(entries), folder / _UNSPLIT_FOLDER, options, names)
    if options.split_share and _kept(entries):
        _split(pipeline, _kept(entries), options.split_share)
    _move_to_splits(_kept(entries), folder)
    if _kept(entries):
        convert = CONVERTERS[options.format]
        convert(_kept(entries), folder, options)
    return warnings


def _kept(entries: Iterable[Entry]) -> list[Entry]:
    return [entry for entry in entries if entry.kept]


def _drop(entry: Entry, reason: str) -> None:
    entry.kept = False
    entry.reason = reason
    entry.path = ""


def _detect(pipeline: Pipeline, kept: Sequence[Entry], options: DatasetOptions, labels: Collection[Label]) -> list[str]:
    """Give the entries the detector's boxes, and return warnings. If it cannot run, crops use the saliency boxes."""
    other_labels = labels if options.has_box_labels and not options.crop else ()
    try:
        detect_in(pipeline, kept, options.least_confidence, other_labels)
    except VisdisError as error:
        if options.boxes == "auto" and options.has_box_labels:
            raise VisdisError(f"This format's labels need the detector, which could not run. {error}") from error
        if options.needs_detector:
            raise
        return [f"The crops come from saliency and are loose, as the detector could not run. {error}"]
    return low_confidence_warnings(kept)


def _write_pictures(
    pipeline: Pipeline, kept: Sequence[Entry], folder: Path, options: DatasetOptions, names: Mapping[Label, str]
) -> None:
    """Write each entry's picture into its sense's folder. A picture that several senses have is fetched once."""
    entries_by_picture = defaultdict(list)
    min_sizes: dict[Picture, int] = defaultdict(int)
    for entry in kept:
        entries_by_picture[entry.picture].append(entry)
        min_sizes[entry.picture] = max(min_sizes[entry.picture], entry.min_size)
    copies = best_copies(pipeline, kept[0].source, min_sizes, originals=options.originals)
    with closing(copies), while_waiting(pipeline.progress) as report:
        for done, (picture, copy) in enumerate(copies):
            report("Writing the pictures", done, len(entries_by_picture))
            for entry in entries_by_picture[picture]:
                data, suffix = copy.as_file(entry.box if options.crop else None)
                entry.note = copy.note
                if shorter_side(data) < entry.min_size:
                    _drop(entry, _TOO_SMALL)
                    continue
                path = Path(names[entry.label], picture.id[:16] + suffix)
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                (folder / path).write_bytes(data)
                entry.path = path.as_posix()


def _split(pipeline: Pipeline, kept: Sequence[Entry], share: float) -> None:
    """Assign each entry to "train" or "test", and drop the senses that cannot have pictures in both."""
    entries_by_label = defaultdict(list)
    pictures_by_label = defaultdict(list)
    for entry in kept:
        entries_by_label[entry.label].append(entry)
        pictures_by_label[entry.label].append(entry.picture)
    test_ids = held_for_test(pictures_by_label.values(), _index_of_copies(pipeline, kept), share)
    for entries in entries_by_label.values():
        test_count = sum(entry.picture.id in test_ids for entry in entries)
        # ImageFolder numbers the folders that it finds, so a sense on one side only would shift the labels.
        is_on_both_sides = 0 < test_count < len(entries)
        for entry in entries:
            if not is_on_both_sides:
                _drop(entry, _TOO_FEW_TO_SPLIT)
            elif entry.picture.id in test_ids:
                entry.split = "test"
            else:
                entry.split = "train"


def _index_of_copies(pipeline: Pipeline, kept: Sequence[Entry]) -> Index:
    """Return an index of the entries' pictures, in which copies share a row."""
    ids = {entry.picture.id for entry in kept}
    context = pipeline.open(Request(kept[0].keyword, kept[0].source))
    vectors = context.store.computed.vectors(kept[0].model, ids)
    if len(vectors) < len(ids):
        raise VisdisError("The cache lacks features that the split needs. Run each keyword again, with one backbone.")
    pictures = [entry.picture for entry in kept]
    pictures.sort(key=lambda picture: picture.id)
    return index_of(context.loader, pictures, vectors)


def _move_to_splits(kept: Sequence[Entry], folder: Path) -> None:
    """Move each entry's file to images/SPLIT/SENSE/, and delete the files of the entries that were dropped."""
    for entry in kept:
        path = Path("images", entry.split, entry.path)
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / _UNSPLIT_FOLDER / entry.path).rename(folder / path)
        entry.path = path.as_posix()
    shutil.rmtree(folder / _UNSPLIT_FOLDER, ignore_errors=True)


def _why_empty(reasons: Counter[str], options: DatasetOptions) -> str:
    if reasons[NO_CONFIDENT_BOX]:
        return f"Too few pictures have a box of confidence {options.least_confidence:g}. Set it lower."
    if reasons[_TOO_SMALL]:
        return "Too few pictures can be exported at the least size. Set it lower, or export from their own source."
    if options.format == "yolo":
        return "No sense has enough pictures for the train and test split that YOLO needs. Choose another format."
    return "No sense has enough pictures for a train and test split. Export without one."


def _empty_sense_warnings(entries: Sequence[Entry]) -> list[str]:
    """Return a warning for each sense of which no picture was written."""
    reasons_by_label = defaultdict(set)
    for entry in entries:
        if entry.sense:
            reasons_by_label[entry.label].add(entry.reason)
    written = {entry.label for entry in _kept(entries)}
    warnings = []
    for keyword, sense in sorted(reasons_by_label.keys() - written):
        reasons = reasons_by_label[keyword, sense]
        if NO_CONFIDENT_BOX in reasons:
            why = "the detector rarely finds it. Rename it to the object's plain name, or lower the least confidence"
        elif _TOO_FEW_TO_SPLIT in reasons:
            why = "it has too few pictures to split"
        else:
            why = "it kept no picture"
        warnings.append(f"{sense} is left out: {why}.")
    return warnings


def _picture_warnings(totals: _Totals, options: DatasetOptions) -> list[str]:
    """Return warnings that count the pictures which were left out, or were exported as smaller copies."""
    warnings = []
    without_box = totals.reasons[NO_CONFIDENT_BOX]
    if without_box:
        confidence = options.least_confidence
        warnings.append(f"Pictures left out for lack of a box of confidence {confidence:g}: {without_box}.")
    too_small = totals.reasons[_TOO_SMALL]
    if too_small:
        warnings.append(f"Pictures left out because their copy or crop is under the least size: {too_small}.")
    if totals.smaller_copies:
        warnings.append(
            f"A smaller copy stands in for {totals.smaller_copies} of the pictures. The manifest's notes say why."
        )
    return warnings
