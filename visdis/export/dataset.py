"""The data set: a folder of pictures for each sense, and the manifest."""

import shutil
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from visdis.errors import VisdisError
from visdis.export.boxes import UNSURE, detect_in, doubts
from visdis.export.copies import best_copies
from visdis.export.formats import CONVERTERS
from visdis.export.manifest import Entry, add_to_manifest, count_licences
from visdis.export.names import folder_names
from visdis.export.options import DatasetOptions
from visdis.export.split import held_for_test
from visdis.images.decode import shorter_side
from visdis.pipeline import Pipeline
from visdis.pipeline.support.copies import index_of
from visdis.progress import while_waiting
from visdis.sources.files.ranked import listed
from visdis.types import Request

_UNWANTED = "its sense was not asked for"
_UNSPLIT = "its sense has too few pictures to split"
_SMALL = "least size: the copy that could be exported is too small"
_UNPLACED = "unplaced"  # the folder in which pictures wait for the split


@dataclass(frozen=True)
class Written:
    """What a data set came to."""

    senses: int
    pictures: int
    tests: int  # of those pictures, in the test split
    warnings: tuple[str, ...]
    licences: dict[str, int]  # the number of pictures under each, the commonest first

    @property
    def licence_summary(self) -> str:
        counts = ", ".join(f"{name} ({count:,})" for name, count in self.licences.items())
        return f"Licences: {counts}."


def fill_dataset(pipeline: Pipeline, runs: Iterable[Sequence[Entry]], folder: Path, options: DatasetOptions) -> Written:
    """Write into a staged folder. `runs` holds each keyword's entries, and is gone through twice."""
    labels = {entry.label for run in runs for entry in run if entry.kept}
    if not labels:
        raise VisdisError("There is nothing to export: no sense was found, or none kept a picture.")
    wanted = _wanted(labels, options.only)
    # A split and a format's index concern all keywords at once. Plain folders need one at a time in memory.
    parts = [list(chain(*runs))] if options.split_share or options.format != "folders" else runs
    names, written, warnings = folder_names(wanted), set(), []
    licences, reasons = Counter[str](), Counter[str]()
    tests = stand_ins = 0
    for entries in parts:
        warnings += _write_part(pipeline, entries, folder, options, names)
        add_to_manifest(entries, folder)
        kept = _kept(entries)
        written |= {entry.label for entry in kept}
        licences += count_licences(kept)
        reasons.update(entry.reason for entry in entries)
        tests += sum(entry.split == "test" for entry in kept)
        stand_ins += sum(bool(entry.note) for entry in kept)
        warnings += _left_out([entry for entry in entries if entry.label in wanted or not options.only])
    if not written:
        raise VisdisError(_why_empty(reasons, options))
    if unsure := reasons[UNSURE]:
        warnings.append(f"Pictures left out for lack of a box of confidence {options.least_confidence:g}: {unsure}.")
    if small := reasons[_SMALL]:
        warnings.append(f"Pictures left out because their copy or crop is under the least size: {small}.")
    if stand_ins:
        warnings.append(f"A smaller copy stands in for {stand_ins} of the pictures. The manifest's notes say why.")
    return Written(len(written), licences.total(), tests, tuple(dict.fromkeys(warnings)), dict(licences.most_common()))


def _write_part(
    pipeline: Pipeline,
    entries: Sequence[Entry],
    folder: Path,
    options: DatasetOptions,
    names: Mapping[tuple[str, str], str],
) -> list[str]:
    """Write the pictures of the senses in `names`, and return warnings. Each step may drop some of the entries."""
    warnings = []
    for entry in _kept(entries):
        if entry.label not in names:
            entry.kept, entry.reason = False, _UNWANTED
    if options.wants_detector and _kept(entries):
        warnings += _detect(pipeline, _kept(entries), options, names)
    if _kept(entries):
        _write_pictures(pipeline, _kept(entries), folder / _UNPLACED, options, names)
    if options.split_share and _kept(entries):
        _split(pipeline, _kept(entries), options.split_share)
    for entry in _kept(entries):
        path = Path("images", entry.split, entry.path)
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / _UNPLACED / entry.path).rename(folder / path)
        entry.path = path.as_posix()
    shutil.rmtree(folder / _UNPLACED, ignore_errors=True)
    if _kept(entries):
        CONVERTERS[options.format](_kept(entries), folder, options)
    return warnings


def _kept(entries: Iterable[Entry]) -> list[Entry]:
    return [entry for entry in entries if entry.kept]


def _why_empty(reasons: Counter[str], options: DatasetOptions) -> str:
    if reasons[UNSURE]:
        return f"Too few pictures have a box of confidence {options.least_confidence:g}. Set it lower."
    if reasons[_SMALL]:
        return "Too few pictures can be exported at the least size. Set it lower, or export from their own source."
    if options.format == "yolo":
        return "No sense has enough pictures for the train and test split that YOLO needs. Choose another format."
    return "No sense has enough pictures for a train and test split. Export without one."


def _wanted(labels: set[tuple[str, str]], only: Sequence[str]) -> set[tuple[str, str]]:
    senses = {sense.casefold(): sense for _, sense in sorted(labels)}
    if unknown := [name for name in only if name.casefold() not in senses]:
        raise VisdisError(
            f'There is no sense "{unknown[0]}" with pictures. Choose from {listed(list(senses.values()))}.'
        )
    return {label for label in labels if not only or label[1].casefold() in map(str.casefold, only)}


def _detect(
    pipeline: Pipeline, kept: Sequence[Entry], options: DatasetOptions, labels: Collection[tuple[str, str]]
) -> list[str]:
    """Return warnings. Only crops can do without the model, unless the user chose saliency."""
    others = labels if options.has_box_labels and not options.crop else ()
    try:
        detect_in(pipeline, kept, options.least_confidence, others)
    except VisdisError as error:
        if options.boxes == "auto" and options.has_box_labels:
            raise VisdisError(f"This format's labels need the detector, which could not run. {error}") from error
        if options.needs_detector:
            raise
        return [f"The crops come from saliency and are loose, as the detector could not run. {error}"]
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
                entry.kept, entry.reason, entry.path = False, _UNSPLIT, ""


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
    min_sizes = {picture: max(entry.min_size for entry in entries) for picture, entries in uses.items()}
    copies = best_copies(pipeline, kept[0].source, min_sizes, originals=options.originals)
    with closing(copies), while_waiting(pipeline.progress) as report:
        for done, (picture, copy) in enumerate(copies):
            report("Writing the pictures", done, len(uses))
            for entry in uses[picture]:
                data, suffix = copy.as_file(entry.box if options.crop else None)
                entry.note = copy.note
                if shorter_side(data) < entry.min_size:
                    entry.kept, entry.reason = False, _SMALL
                    continue
                path = Path(names[entry.label], picture.id[:16] + suffix)
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                (folder / path).write_bytes(data)
                entry.path = path.as_posix()


def _left_out(entries: Sequence[Entry]) -> list[str]:
    """Return a sentence for each sense of which nothing was written."""
    reasons = defaultdict(set)
    for entry in entries:
        reasons[entry.label].add(entry.reason)
    written = {entry.label for entry in entries if entry.kept}
    sentences = []
    for label in sorted({entry.label for entry in entries if entry.sense} - written):
        why = "it kept no picture"
        if UNSURE in reasons[label]:
            why = "the detector hardly sees it. Rename it to the object's plain name, or lower the least confidence"
        elif _UNSPLIT in reasons[label]:
            why = "it has too few pictures to split"
        sentences.append(f"{label[1]} is left out: {why}.")
    return sentences
