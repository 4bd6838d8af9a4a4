"""The user's decisions on an audit's findings: to keep a picture in a class, or to drop it.

A decision is tied to the picture's content, so it holds when the set is moved, renamed or uploaded again, and it
lapses when the file is replaced.
"""

import json
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from visdis.auditing.columns import class_key
from visdis.auditing.findings import KEYWORD, Findings, Issue, Row
from visdis.store.history import History
from visdis.types import Correction, Edit

DROP = ""
NO_CLASS = "(no class)"  # the decision to keep a picture that has no class


def target_of(row: Row) -> str:
    """Return what a decision on a row is stored under. The content alone would not tell a picture from its copies."""
    return json.dumps([row.picture, row.split, row.label, PurePosixPath(row.hit.file).name])


def decide(history: History, findings: Findings, rows: Iterable[Row], label: str | None) -> None:
    """Store the decision to move some rows to a class, to DROP them or, with None, to keep each where it is."""
    decisions = []
    for row in rows:
        value = (row.label or NO_CLASS) if label is None else label
        decisions.append(Correction(Edit.LABEL, target_of(row), value))
    history.correct(findings.source, KEYWORD, decisions)


def stored_decisions(history: History, findings: Findings) -> tuple[Correction, ...]:
    """Return the decisions on a set's pictures, from any audit, in the order in which they were made."""
    targets_by_file = {row.hit.file: target_of(row) for row in findings.rows if row.picture}
    targets = {target_of(row) for row in findings.rows if row.picture}
    labels = {class_key(label): label for label in findings.senses}
    decisions = []
    for source in history.corrected_sources(KEYWORD):
        for decision in history.corrections(source, KEYWORD):
            target, value = decision.target, decision.value
            # Earlier releases stored a file's path in its set, and a folder's name with spaces for its underscores.
            if source == findings.source:
                target = targets_by_file.get(target, target)
            if value not in findings.senses:
                value = labels.get(class_key(value), value)
            has_class = value in (DROP, NO_CLASS) or value in findings.senses or source == findings.source
            if target in targets and has_class:
                decisions.append(replace(decision, target=target, value=value))
    return tuple(sorted(decisions, key=lambda decision: decision.id or 0))


def with_decisions(findings: Findings, decisions: Sequence[Correction]) -> Findings:
    """Return the findings with the user's decisions in place of the audit's. The latest on a picture counts."""
    if not decisions:
        return findings
    values = {decision.target: decision.value for decision in decisions}
    rows = []
    dropped_files = set()
    for row in findings.rows:
        value = values.get(target_of(row))
        rows.append(row if value is None else _decided(row, value))
        if value == DROP and row.cleaned_label is not None:
            dropped_files.add(row.hit.file)
    for index, row in enumerate(rows):
        if row.original in dropped_files:  # it goes with its original, and must say so
            rows[index] = replace(row, reason=f"{row.reason}, which you dropped")
    return replace(findings, rows=tuple(rows))


def _decided(row: Row, value: str) -> Row:
    row = replace(row, suggested=None, original=None, group="", sureness=-1, decided=True)
    if value == (row.label or NO_CLASS):
        return replace(row, issue=None, reason="you kept it")
    if value == DROP:
        return replace(row, issue=Issue.OUTLIER, sense="", reason="you dropped it")
    return replace(row, issue=Issue.MISLABELLED, suggested=value, sense="", reason=f"you moved it to {value}")
