"""Evaluate: the labelled pictures, and the rule that keeps them out of training. `visdis.evaluation` scores them."""

from collections.abc import Iterable, Iterator, Sequence

from visdis.environment import typed_path
from visdis.errors import VisdisError
from visdis.method.evaluate import FEWEST_LABELLED
from visdis.pipeline.context import RunContext
from visdis.sources.files.labels import read_labels
from visdis.sources.files.ranked import plain
from visdis.types import Edit, Index, Label, Labels, Picture, QueryAnalysis


def given_labels(context: RunContext) -> list[Label]:
    """Those of the labels file, or the source's own."""
    request, source = context.request, context.source
    if request.labels:
        return read_labels(typed_path(request.labels), request.keyword, context.options)
    return list(source.labels(request.keyword))


def labelled_pictures(context: RunContext, labels: Sequence[Label], results: Sequence[Picture]) -> Labels:
    """The pictures to hold out: those of `labels`, and the results that the user labelled."""
    sense_of = {label.hit.location: label.sense for label in labels}
    pictures = context.load(
        (label.hit for label in labels), "Reading the labelled pictures", files=bool(context.request.labels)
    )
    if labels and not pictures:
        raise VisdisError(
            f"None of the {len(labels)} labelled pictures could be read, such as {labels[0].hit.file}. A table's paths "
            "start from its own folder, so upload it in one ZIP with its pictures, or give its path instead."
        )
    known = {picture.id: (picture, sense_of[picture.hit.location]) for picture in pictures}
    typed = {correction.target: correction.value for correction in context.request.edits(Edit.LABEL)}
    known |= {picture.id: (picture, typed[picture.id]) for picture in results if picture.id in typed}
    spellings: dict[str, str] = {}
    return tuple((picture, spellings.setdefault(plain(label), label)) for picture, label in known.values())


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
