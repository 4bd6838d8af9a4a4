"""Evaluate: the labelled pictures, and the rule that keeps them out of training. `visdis.evaluation` scores them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from visdis.environment import typed_path
from visdis.errors import VisdisError
from visdis.model.evaluate import FEWEST_LABELLED
from visdis.pipeline.support.loader import PictureLoader
from visdis.sources.base import PictureSource, SourceOptions
from visdis.sources.files.labels import read_labels
from visdis.sources.files.ranked import plain
from visdis.types import Bag, Edit, Index, Label, Labels, Picture, QueryAnalysis, Request

_FOLDS = 4


def given_labels(request: Request, source: PictureSource, options: SourceOptions) -> list[Label]:
    """Those of the labels file, or the source's own."""
    if request.labels:
        return read_labels(typed_path(request.labels), request.keyword, options)
    return list(source.labels(request.keyword))


def labelled_pictures(request: Request, loader: PictureLoader, labels: Sequence[Label]) -> Labels:
    """The pictures to hold out."""
    sense_of = {label.hit.location: label.sense for label in labels}
    pictures = loader.load((label.hit for label in labels), "Reading the labelled pictures", files=bool(request.labels))
    if labels and not pictures:
        raise VisdisError(
            f"None of the {len(labels)} labelled pictures could be read, such as {labels[0].hit.file}. A table's paths "
            "start from its own folder, so upload it in one ZIP with its pictures, or give its path instead."
        )
    return tuple({picture.id: (picture, sense_of[picture.hit.location]) for picture in pictures}.values())


def with_typed_labels(analysis: QueryAnalysis, request: Request) -> QueryAnalysis:
    """The results that the user labelled stay in their bags, so that labelling changes no sense."""
    held = {picture.id: (picture, label) for picture, label in analysis.labels}
    typed = {correction.target: correction.value for correction in request.edits(Edit.LABEL)}
    known = held | {picture.id: (picture, typed[picture.id]) for picture in analysis.results if picture.id in typed}
    spellings: dict[str, str] = {}
    labels = tuple((picture, spellings.setdefault(plain(label), label)) for picture, label in known.values())
    return replace(analysis, labels=labels, cross_validated=frozenset(known.keys() - held.keys()))


def folds(index: Index, bags: Sequence[Bag], tests: Sequence[Picture]) -> Iterator[tuple[list[Bag], list[Picture]]]:
    """Bags to learn from, with the tests that they hold no copy of. It takes one turn, if they hold none at all."""
    inside = {index.row[p.id] for bag in bags for p in bag.pictures} & {index.row.get(p.id, -1) for p in tests}
    fold = {row: place % _FOLDS for place, row in enumerate(sorted(inside))}
    for turn in sorted({0, *fold.values()}):
        rest = (replace(b, pictures=tuple(p for p in b.pictures if fold.get(index.row[p.id]) != turn)) for b in bags)
        yield [bag for bag in rest if bag.pictures], [p for p in tests if fold.get(index.row.get(p.id, -1), 0) == turn]


def label_warnings(analysis: QueryAnalysis, given: Sequence[Label]) -> Iterator[str]:
    """What keeps labelled pictures from counting."""
    if unread := {each.file for each in analysis.skipped} & {label.hit.file for label in given}:
        yield f"{len(unread)} of the {len(given)} labelled pictures could not be read, such as {min(unread)}."
    counts = analysis.label_counts
    wanted = [
        f"{FEWEST_LABELLED - count} more as {label}"
        for label, count in sorted(counts.items())
        if count < FEWEST_LABELLED
    ]
    if len(counts) == 1:
        wanted.append(f"{FEWEST_LABELLED} of another sense")
    if wanted:
        effect = (
            "ACA leaves out labels with too few pictures"
            if analysis.scored_labels
            else "There are too few labels for an ACA"
        )
        yield f"{effect}: label {' and '.join(wanted)}."


def without_labelled(pictures: Iterable[Picture], labels: Labels, index: Index) -> tuple[Picture, ...]:
    """Less the labelled pictures and their near duplicates. Whatever enters a bag passes through here."""
    held_out = {index.row[picture.id] for picture, _ in labels}
    return tuple(picture for picture in pictures if index.row[picture.id] not in held_out)
