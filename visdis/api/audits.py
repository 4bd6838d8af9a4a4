"""The audit of a labelled set, in Python."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from visdis.api.inputs import path_of, with_source
from visdis.auditing.cleaned import sections, write_cleaned
from visdis.auditing.decisions import stored_decisions, with_decisions
from visdis.auditing.examine import check_size, examine, examine_features, open_set
from visdis.auditing.findings import Findings, Row
from visdis.auditing.sets import LabelledSet
from visdis.environment import typed_path
from visdis.errors import VisdisError
from visdis.export.pages import render
from visdis.pipeline import Pipeline
from visdis.pipeline.workspace import StrPath, open_pipeline
from visdis.types import Hit, Picture


class Audit:
    """What is wrong with a labelled set."""

    def __init__(self, pipeline: Pipeline, findings: Findings) -> None:
        self._pipeline = pipeline
        self._findings = findings
        self.warnings = list(findings.warnings)
        self.features: np.ndarray = findings.features  # a row for each of `pictures`, with NaN for an unreadable one

    def __repr__(self) -> str:
        return f"<Audit: {self._findings.summary}>"

    @property
    def pictures(self) -> pd.DataFrame:
        """A row a file: file, label, issue, suggested, score, reason, duplicate_of, split, group, sense, path."""
        records = []
        for row in self._findings.rows:
            path = path_of(self._pipeline.store, Picture(row.picture, row.hit))
            records.append(row.as_json() | {"sense": row.sense or None, "path": path})
        return pd.DataFrame(records)

    @property
    def classes(self) -> pd.DataFrame:
        """A row for each sense of each class: label, sense, pictures."""
        records = []
        for label, senses in self._findings.senses.items():
            records += [(label, name, len(rows)) for name, rows in senses.items()]
        return pd.DataFrame(records, columns=["label", "sense", "pictures"])

    def export(self, out: StrPath, *, overwrite: bool = False) -> int:
        """Write a cleaned copy and a report into a new folder, and return the number of pictures in it."""
        return write_cleaned(self._pipeline, self._findings, typed_path(out), overwrite=overwrite)

    def _repr_html_(self) -> str:
        shown = sections(self._pipeline.store, self._findings, max_tiles=10)
        return render("notebook.html", summary=" ".join((self._findings.summary, *self.warnings)), sections=shown)


def audit(
    pictures: Any = None,
    labels: Iterable[Any] | None = None,
    *,
    features: Any = None,
    cache: StrPath | None = None,
    allow_private: bool = False,
    classes_from: str = "",
    picture_folder: StrPath = "",
) -> Audit:
    """Find the wrong, stray, repeated and unreadable pictures of a labelled set, and the classes that hide two senses.

    Parameters
    ----------
    pictures : path or pictures, optional
        A folder for each class, or any other layout with labels. Or pictures in memory: a list, a dict from classes
        to lists, a DataFrame or a datasets.Dataset. With `features` and `labels`, they may be left out.
    labels : iterable, optional
        Each picture's class, where the pictures bring none.
    features : array of shape (pictures, d), optional
        Your own, in place of visdis's. No model is then used.
    cache : path, optional
        The cache folder.
    allow_private : bool
        Download from private and loopback addresses too.
    classes_from : str, optional
        The column that holds the classes, or "folders" or "names", where that is in doubt.
    picture_folder : path, optional
        Where a table's pictures are, from the table's folder.

    Returns
    -------
    Audit

    Raises
    ------
    VisdisError
        For a fault of the input or the surroundings.
    """
    pipeline = open_pipeline(cache, allow_private=allow_private)
    if isinstance(labels, str):
        raise VisdisError("Give `labels` as a list with one for each picture, or name a column in `classes_from`.")
    names = None if labels is None else list(map(_text, labels))
    if pictures is not None:
        pipeline, source = with_source(pipeline, pictures)
        labelled = open_set(pipeline, source, names, classes_from, str(picture_folder))
    elif names is None or features is None:
        raise VisdisError("Give the pictures to audit, or their `features` and `labels`.")
    else:
        labelled = LabelledSet("features", tuple(Row(Hit(str(number), ""), name) for number, name in enumerate(names)))
        check_size(labelled.rows, "The set")
    findings = examine(pipeline, labelled) if features is None else examine_features(pipeline, labelled, features)
    return Audit(pipeline, with_decisions(findings, stored_decisions(pipeline.store.history, findings)))


def _text(label: Any) -> str:
    """Return a label of any type as text, which is empty for a missing one."""
    label = label.item() if hasattr(label, "item") else label  # from NumPy or torch
    return "" if pd.isna(label) else str(label).strip()
