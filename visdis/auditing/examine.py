"""Joins the audit's arithmetic to the files, the encoders and the store."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from visdis.auditing.findings import KEYWORD, Findings, Issue, Row
from visdis.auditing.keeping import with_duplicates
from visdis.auditing.sets import LabelledSet, read_set
from visdis.auditing.verdicts import judge_classes
from visdis.corpus.loader import PictureLoader
from visdis.corpus.opening import OpenSource
from visdis.encoders.pictures import thumbnail
from visdis.errors import BadPicture, VisdisError
from visdis.images.copies import copies_among
from visdis.images.decode import compact, decode
from visdis.model.arrays import Arrays, Floats
from visdis.model.similarity import unit
from visdis.pipeline import Pipeline
from visdis.sources.files.folders import SIDECAR_SUFFIXES
from visdis.sources.locations import Locations
from visdis.store.memo import remembered, step_key
from visdis.types import Hit, Request

MAX_PICTURES, MAX_CLASSES = 200_000, 2000


def open_set(
    pipeline: Pipeline, spec: str, labels: Sequence[str] | None = None, classes_from: str = "", picture_folder: str = ""
) -> LabelledSet:
    """Any layout that has classes. `labels` take their place, and the other two choose where it is in doubt."""
    options = replace(pipeline.options, layout="queries")
    labelled = read_set(replace(pipeline, options=options).source(spec), options, labels, classes_from, picture_folder)
    check_size(labelled.rows, spec)
    return labelled


def check_size(rows: Sequence[Row], name: str) -> None:
    if not (classes := {row.label for row in rows} - {""}):
        raise VisdisError(f"{name} has no classes. Give a folder for each class, or a label for each picture.")
    if len(rows) > MAX_PICTURES or len(classes) > MAX_CLASSES:
        raise VisdisError(f"{name} has over {MAX_PICTURES:,} pictures or {MAX_CLASSES:,} classes. Audit it in parts.")


def examine(pipeline: Pipeline, labelled: LabelledSet, features: Floats | None = None) -> Findings:
    """With the user's own `features`, a row a file, no model is used, and so no sense or stray thing is named."""
    context = pipeline.open(Request(KEYWORD, labelled.source)) if features is None else None
    rows, whole, thumbnails = (
        _embed(context.loader, labelled.rows) if context else _look(pipeline, labelled.rows, features)
    )
    usable = np.flatnonzero([row.issue is None for row in rows])
    warnings = list(labelled.warnings)
    if not context:
        warnings.append("With your own features no model reads the pictures, so no class is checked for senses.")
    if len(usable):
        judged, said = _judge(pipeline, context, [rows[at] for at in usable], unit(whole[usable]), thumbnails[usable])
        warnings += said
        for at, row in zip(usable, judged, strict=True):
            rows[at] = row
    if loose := [row.hit.file for row in rows if not row.label]:
        warnings.append(f"Without a class, and so checked for copies only: {len(loose):,}, such as {loose[0]}.")
    classes, aside = {row.label for row in rows}, []
    for each in labelled.skipped:
        label = next((part for part in each.file.split("/")[:-1] if part in classes), "")
        if label and not each.file.lower().endswith((*SIDECAR_SUFFIXES, ".xml")):
            rows.append(Row(Hit(each.file, ""), label, issue=Issue.UNREADABLE, reason=each.reason))
        else:
            aside.append(each)
    if aside:
        warnings.append(f"Other files left aside: {len(aside):,}, such as {aside[0].file} ({aside[0].reason}).")
    whole = np.pad(whole, ((0, len(rows) - len(whole)), (0, 0)), constant_values=np.nan)
    warnings += context.loader.missing() if context else ()
    return Findings(labelled.source, tuple(rows), whole, tuple(warnings), labelled.form)


def as_reviewed(pipeline: Pipeline, findings: Findings) -> Findings:
    """With what the user decided on the app's page."""
    return findings.reviewed(pipeline.store.history.corrections(findings.source, KEYWORD))


def _embed(loader: PictureLoader, given: Sequence[Row]) -> tuple[list[Row], Floats, Floats]:
    loader.load((row.hit for row in given), "Reading the pictures", files=True)
    width = next((len(whole) for whole, _ in loader.vectors.values()), 1)
    rows, whole, thumbnails = (
        [],
        np.full((len(given), width), np.nan, np.float32),
        np.zeros((len(given), 256), np.float32),
    )
    for at, row in enumerate(given):
        if id := (fetch := loader.outcome(row.hit)).picture:
            whole[at], thumbnails[at] = loader.vectors[id]
        rows.append(replace(row, picture=id) if id else replace(row, issue=Issue.UNREADABLE, reason=str(fetch.reason)))
    return rows, whole, thumbnails


def _look(pipeline: Pipeline, given: Sequence[Row], features: Floats | None) -> tuple[list[Row], Floats, Floats]:
    """Pictures are still read, to find the unreadable ones and the copies."""
    try:
        whole = np.array(features, np.float32)
    except (ValueError, TypeError):
        whole = np.zeros((0, 0), np.float32)
    if whole.ndim != 2 or len(whole) != len(given) or not whole.size:
        raise VisdisError(
            f"The features must be an array of numbers with a row for each of the {len(given):,} pictures."
        )
    rows, thumbnails, places = list(given), np.zeros((len(given), 256), np.float32), defaultdict(list)
    for at, row in enumerate(rows):
        places[row.hit].append(at)
    for done, (hit, data) in enumerate(
        Locations(pipeline.options.allow_private).read([h for h in places if h.location])
    ):
        pipeline.progress("Reading the pictures", done, len(places))
        try:
            if isinstance(data, BadPicture):
                raise data
            thumbnails[places[hit]] = thumbnail(decode(small := compact(data)))
            found: dict[str, Any] = {"picture": pipeline.store.pictures.put(small)}
        except BadPicture as fault:
            found = {"issue": Issue.UNREADABLE, "reason": str(fault)}
        for at in places[hit]:
            rows[at] = replace(rows[at], **found)
    for at in np.flatnonzero(~np.isfinite(whole).all(axis=1)).tolist():
        rows[at] = replace(rows[at], issue=Issue.UNREADABLE, reason=rows[at].reason or "its features are not numbers")
    return rows, whole, thumbnails


def _judge(
    pipeline: Pipeline, context: OpenSource | None, rows: list[Row], whole: Floats, thumbnails: Floats
) -> tuple[list[Row], list[str]]:
    files, ids = pipeline.store.pictures, [row.picture for row in rows]

    def compare() -> Arrays:
        return {"first": copies_among(ids, whole, thumbnails, files.get, pipeline.progress)}

    if context:
        first = remembered(pipeline.store, context.snapshot.id, step_key("copies", ids, whole), compare)["first"]
    elif ids[0]:
        first = compare()["first"]
    else:  # features of an unknown scale, and no pictures
        _, firsts, same = np.unique(whole, axis=0, return_index=True, return_inverse=True)
        first = firsts[same]
    rows, warnings = judge_classes(context.features if context else None, rows, whole, first)
    return with_duplicates(rows, first, whole, files), warnings
