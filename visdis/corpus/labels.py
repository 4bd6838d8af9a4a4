"""Reads the labelled pictures, and keeps them out of training. `visdis.evaluation` scores them."""

from collections.abc import Iterable, Sequence

from visdis.corpus.loader import PictureLoader
from visdis.environment import typed_path
from visdis.errors import VisdisError
from visdis.sources.base import PictureSource, SourceOptions
from visdis.sources.files.labels import read_labels
from visdis.sources.files.ranked import plain
from visdis.types import Edit, Index, Label, Labels, Picture, Request, Skipped


def given_labels(request: Request, source: PictureSource, options: SourceOptions) -> list[Label]:
    """Return the labels in the request's file, or else those that come with the source."""
    if request.labels:
        return read_labels(typed_path(request.labels), request.keyword, options)
    return list(source.labels(request.keyword))


def labelled_pictures(request: Request, loader: PictureLoader, labels: Sequence[Label]) -> Labels:
    """Load the labelled pictures, and return each once with its true sense."""
    hits = [label.hit for label in labels]
    pictures = loader.load(hits, "Reading the labelled pictures", files=bool(request.labels))
    if labels and not pictures:
        raise VisdisError(
            f"None of the {len(labels)} labelled pictures could be read, such as {labels[0].hit.file}. A table's paths "
            "start from its own folder, so upload it in one ZIP with its pictures, or give its path instead."
        )
    senses = {label.hit.location: label.sense for label in labels}
    by_id = {picture.id: (picture, senses[picture.hit.location]) for picture in pictures}
    return tuple(by_id.values())


def with_typed_labels(held_out: Labels, results: Sequence[Picture], request: Request) -> tuple[Labels, frozenset[str]]:
    """Return all the labels, and the ids of the results that only the user's corrections label.

    Those results stay in their bags and are cross-validated, so that labelling changes no sense.
    """
    typed = {correction.target: correction.value for correction in request.edits(Edit.LABEL)}
    by_id = {picture.id: (picture, label) for picture, label in held_out}
    held_out_ids = set(by_id)
    for picture in results:
        if picture.id in typed:
            by_id[picture.id] = (picture, typed[picture.id])
    first_spellings: dict[str, str] = {}
    labels = []
    for picture, label in by_id.values():
        labels.append((picture, first_spellings.setdefault(plain(label), label)))
    return tuple(labels), frozenset(by_id.keys() - held_out_ids)


def unread_labels_warning(given: Sequence[Label], skipped: Iterable[Skipped]) -> str:
    """Return a sentence on the labelled pictures that could not be read, or an empty string."""
    unread = {each.file for each in skipped} & {label.hit.file for label in given}
    if not unread:
        return ""
    return f"{len(unread)} of the {len(given)} labelled pictures could not be read, such as {min(unread)}."


def without_labelled(pictures: Iterable[Picture], labels: Labels, index: Index) -> tuple[Picture, ...]:
    """Return the pictures that are neither labelled nor a copy of one. Whatever enters a bag passes through here."""
    held_out = {index.row[picture.id] for picture, _ in labels}
    return tuple(picture for picture in pictures if index.row[picture.id] not in held_out)
