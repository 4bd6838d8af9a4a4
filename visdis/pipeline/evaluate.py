"""Evaluate: the labelled pictures, and the rule that keeps them out of training. `visdis.evaluation` scores them."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from visdis.pipeline.context import RunContext
from visdis.sources.files.labels import read_labels
from visdis.sources.files.sample import Sample
from visdis.types import Edit, Index, Label, Labels, Picture


def given_labels(context: RunContext) -> list[Label]:
    """Those of the labels file, or the sample's own."""
    request, source = context.request, context.source
    if request.labels:
        return read_labels(Path(request.labels), request.keyword, context.options)
    return source.labels(request.keyword) if isinstance(source, Sample) else []


def labelled_pictures(context: RunContext, labels: Sequence[Label], results: Sequence[Picture]) -> Labels:
    """The pictures to hold out: those of `labels`, and the results that the user labelled."""
    sense_at = {label.hit.location: label.sense for label in labels}
    pictures = context.load((label.hit for label in labels), "Reading the labelled pictures", files=True)
    known = {picture.id: (picture, sense_at[picture.hit.location]) for picture in pictures}
    typed = {correction.target: correction.value for correction in context.request.edits(Edit.LABEL)}
    return tuple((known | {p.id: (p, typed[p.id]) for p in results if p.id in typed}).values())


def without_labelled(pictures: Iterable[Picture], labels: Labels, index: Index) -> tuple[Picture, ...]:
    """Less the labelled pictures and their near duplicates. Whatever enters a bag passes through here."""
    held_out = {index.row[picture.id] for picture, _ in labels}
    return tuple(picture for picture in pictures if index.row[picture.id] not in held_out)
