"""Runs an audit: reads a set's pictures, finds their copies, and has each class judged."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from visdis.auditing.findings import KEYWORD, Findings, Issue, Row
from visdis.auditing.keeping import with_duplicates
from visdis.auditing.sets import LabelledSet, read_set
from visdis.auditing.verdicts import judge_classes
from visdis.corpus.loader import PictureLoader
from visdis.encoders.pictures import thumbnail
from visdis.errors import BadPicture, VisdisError
from visdis.images.copies import copies_among
from visdis.images.decode import compact, decode
from visdis.images.frames import without_other_frames
from visdis.model.arrays import Arrays, Floats, Rows
from visdis.model.similarity import unit
from visdis.pipeline import Pipeline
from visdis.sources.files.folders import SIDECAR_SUFFIXES
from visdis.sources.locations import Locations
from visdis.store.memo import remembered, step_key
from visdis.types import Hit, Request

MAX_PICTURES = 200_000
MAX_CLASSES = 2000
_THUMBNAIL_CELLS = 256


@dataclass(frozen=True, eq=False)
class _Pictures:
    """Rows whose files have been read."""

    rows: list[Row]
    vectors: Floats  # (rows, d)
    thumbnails: Floats  # (rows, 256)

    @property
    def ids(self) -> list[str]:
        return [row.picture for row in self.rows]

    def readable(self) -> "_Pictures":
        """Return the rows that have no issue, with their vectors at unit length."""
        indices = [index for index, row in enumerate(self.rows) if row.issue is None]
        return _Pictures([self.rows[index] for index in indices], unit(self.vectors[indices]), self.thumbnails[indices])


def open_set(
    pipeline: Pipeline, spec: str, labels: Sequence[str] | None = None, classes_from: str = "", picture_folder: str = ""
) -> LabelledSet:
    """Read a set in any layout. `labels` replace its own classes, and the last two settle what is in doubt."""
    options = replace(pipeline.options, layout="queries")
    source = replace(pipeline, options=options).source(spec)
    labelled = read_set(source, options, labels, classes_from, picture_folder)
    check_size(labelled.rows, spec)
    return labelled


def check_size(rows: Sequence[Row], name: str) -> None:
    """Raise VisdisError for a set that has no classes or is too large."""
    classes = {row.label for row in rows} - {""}
    if not classes:
        raise VisdisError(f"{name} has no classes. Give a folder for each class, or a label for each picture.")
    if len(rows) > MAX_PICTURES or len(classes) > MAX_CLASSES:
        raise VisdisError(f"{name} has over {MAX_PICTURES:,} pictures or {MAX_CLASSES:,} classes. Audit it in parts.")


def examine(pipeline: Pipeline, labelled: LabelledSet) -> Findings:
    """Audit a set with visdis's own models."""
    opened = pipeline.open(Request(KEYWORD, labelled.source))
    pictures = _embed(opened.loader, labelled.rows)
    readable = pictures.readable()

    def compare() -> Arrays:
        return {"originals": _find_copies(pipeline, readable)}

    key = step_key("audit copies", readable.ids, readable.vectors)
    originals = remembered(pipeline.store, opened.snapshot.id, key, compare)["originals"]
    lexicons = pipeline.options.lexicon_files
    judged, warnings = judge_classes(readable.rows, readable.vectors, originals, opened.features, lexicons)
    judged = with_duplicates(judged, originals, readable.vectors, pipeline.store.pictures)
    findings = _findings(labelled, pictures, judged, warnings)
    return replace(findings, notes=(*findings.notes, *opened.loader.missing()))


def examine_features(pipeline: Pipeline, labelled: LabelledSet, features: Any) -> Findings:
    """Audit a set by the user's own features, a row for each file. No model is used, so nothing is named."""
    pictures = _read_without_embedding(pipeline, labelled.rows, _checked_features(features, len(labelled.rows)))
    readable = pictures.readable()
    if any(readable.ids):
        originals = _find_copies(pipeline, readable)
    else:  # with no pictures, and features of an unknown scale, only equal rows are surely copies
        _, first_rows, row_numbers = np.unique(readable.vectors, axis=0, return_index=True, return_inverse=True)
        originals = first_rows[row_numbers]
    judged, warnings = judge_classes(readable.rows, readable.vectors, originals)
    judged = with_duplicates(judged, originals, readable.vectors, pipeline.store.pictures)
    note = "With your own features no model reads the pictures, so no class is checked for senses."
    return _findings(labelled, pictures, judged, [note, *warnings])


def _embed(loader: PictureLoader, given: Sequence[Row]) -> _Pictures:
    loader.load((row.hit for row in given), "Reading the pictures", files=True)
    width = next((len(vector) for vector, _ in loader.vectors.values()), 1)
    vectors = np.full((len(given), width), np.nan, np.float32)
    thumbnails = np.zeros((len(given), _THUMBNAIL_CELLS), np.float32)
    rows = []
    for index, row in enumerate(given):
        outcome = loader.outcome(row.hit)
        if outcome.picture:
            vectors[index], thumbnails[index] = loader.vectors[outcome.picture]
            rows.append(replace(row, picture=outcome.picture))
        else:
            rows.append(_unreadable(row, str(outcome.reason)))
    return _Pictures(rows, vectors, thumbnails)


def _checked_features(features: Any, count: int) -> Floats:
    error = VisdisError(f"The features must be an array of numbers with a row for each of the {count:,} pictures.")
    try:
        vectors = np.array(features, np.float32)
    except (ValueError, TypeError):
        raise error from None
    if vectors.ndim != 2 or len(vectors) != count or not vectors.size:
        raise error
    return vectors


def _read_without_embedding(pipeline: Pipeline, given: Sequence[Row], vectors: Floats) -> _Pictures:
    """Read the pictures that have a location, only to find the unreadable ones and the copies."""
    rows = list(given)
    thumbnails = np.zeros((len(rows), _THUMBNAIL_CELLS), np.float32)
    indices_by_hit = defaultdict(list)
    for index, row in enumerate(rows):
        if row.hit.location:
            indices_by_hit[row.hit].append(index)
    reader = Locations(pipeline.options.allow_private)
    for done, (hit, data) in enumerate(reader.read(list(indices_by_hit))):
        pipeline.progress("Reading the pictures", done, len(indices_by_hit))
        indices = indices_by_hit[hit]
        try:
            if isinstance(data, BadPicture):
                raise data
            small = compact(data)
            thumbnails[indices] = thumbnail(decode(small))
        except BadPicture as error:
            for index in indices:
                rows[index] = _unreadable(rows[index], str(error))
        else:
            picture = pipeline.store.pictures.put(small)
            for index in indices:
                rows[index] = replace(rows[index], picture=picture)
    for index in np.flatnonzero(~np.isfinite(vectors).all(axis=1)).tolist():
        rows[index] = _unreadable(rows[index], rows[index].reason or "its features are not numbers")
    return _Pictures(rows, vectors, thumbnails)


def _unreadable(row: Row, reason: str) -> Row:
    return replace(row, issue=Issue.UNREADABLE, reason=reason)


def _find_copies(pipeline: Pipeline, pictures: _Pictures) -> Rows:
    """Return, for each picture, the index of the first one that it is a copy of, or its own."""
    if not pictures.rows:
        return np.zeros(0, np.intp)
    read = pipeline.store.pictures.get
    groups = copies_among(pictures.ids, pictures.vectors, pictures.thumbnails, read, pipeline.progress)
    return without_other_frames(groups, pictures.ids, pictures.vectors, read, pipeline.progress)


def _findings(labelled: LabelledSet, pictures: _Pictures, judged: Sequence[Row], notes: Sequence[str]) -> Findings:
    """Return the findings on every file. `judged` holds the readable rows of `pictures`, in order."""
    remaining = iter(judged)
    rows = []
    for row in pictures.rows:
        is_unreadable = row.issue is not None
        rows.append(row if is_unreadable else next(remaining))
    warnings = [*labelled.warnings, *notes]
    unlabelled = [row.hit.file for row in rows if not row.label]
    if unlabelled:
        warnings.append(
            f"Without a class, and so checked for copies only: {len(unlabelled):,}, such as {unlabelled[0]}."
        )

    # A file that is no picture is a finding where it lies in a class's folder, unless it describes a picture.
    classes = {row.label for row in rows}
    other_files = []
    for skipped in labelled.skipped:
        label = next((folder for folder in skipped.file.split("/")[:-1] if folder in classes), "")
        if label and not skipped.file.lower().endswith((*SIDECAR_SUFFIXES, ".xml")):
            rows.append(_unreadable(Row(Hit(skipped.file, ""), label), skipped.reason))
        else:
            other_files.append(skipped)
    if other_files:
        first = other_files[0]
        warnings.append(f"Other files left aside: {len(other_files):,}, such as {first.file} ({first.reason}).")
    added_rows = len(rows) - len(pictures.rows)
    features = np.pad(pictures.vectors, ((0, added_rows), (0, 0)), constant_values=np.nan)
    return Findings(labelled.source, tuple(rows), features, tuple(warnings), labelled.form)
