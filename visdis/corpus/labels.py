"""Reads the labelled pictures, and keeps them out of training. `visdis.evaluation` scores them."""

from collections.abc import Iterable, Mapping, Sequence

from visdis.corpus.loader import PictureLoader
from visdis.environment import typed_path
from visdis.errors import VisdisError
from visdis.sources.base import PictureSource, SourceOptions
from visdis.sources.files.labels import read_labels
from visdis.sources.files.ranked import plain
from visdis.types import Correction, Edit, Index, Label, Labels, Picture, Request, Skipped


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


def with_typed_labels(given: Labels, results: Sequence[Picture], request: Request) -> Labels:
    """Return the given labels with those that the user's corrections put on the results."""
    result_ids = {picture.id for picture in results}
    corrections = [each for each in request.corrections if each.edit != Edit.LABEL or each.target in result_ids]
    given_names = {picture.id: label for picture, label in given}
    names = replayed_labels(corrections, given_names)
    by_id = {picture.id: (picture, names[picture.id]) for picture, _ in given}
    for picture in results:
        if picture.id in names:
            by_id.setdefault(picture.id, (picture, names[picture.id]))
    first_spellings: dict[str, str] = {}
    labels = []
    for picture, label in by_id.values():
        labels.append((picture, first_spellings.setdefault(plain(label), label)))
    return tuple(labels)


def replayed_labels(corrections: Iterable[Correction], given: Mapping[str, str] = {}) -> dict[str, str]:
    """Return each label by its picture's id. One that is a sense's name follows that sense when it is renamed."""
    labels = dict(given)
    for correction in corrections:
        if correction.edit == Edit.LABEL:
            labels[correction.target] = correction.value
        elif correction.edit == Edit.RENAME:
            for id, label in labels.items():
                if plain(label) == plain(correction.target):
                    labels[id] = correction.value
    return labels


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
