"""Whether each picture of a labelled set belongs to its class, to another, or to none."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from visdis.auditing.findings import Issue, Row
from visdis.auditing.senses import ClassSense, class_senses, membership
from visdis.method import audit
from visdis.method.arrays import Floats, Rows
from visdis.method.similarity import common_part, unit
from visdis.pipeline.context import RunContext
from visdis.sources.files.ranked import plain


def judge_classes(
    context: RunContext | None, rows: list[Row], whole: Floats, first: Rows
) -> tuple[list[Row], list[str]]:
    """The rows with their scores, senses and issues, and warnings. With no context, looks alone decide.

    Parameters
    ----------
    context : RunContext, optional
    rows : list of Row
        Readable pictures. Those with no label are left as they are.
    whole : array of shape (rows, d), of unit length
    first : array of rows, of shape (rows,)
        The same for a picture and its copies.
    """
    vectors = unit(whole - common_part(whole[np.random.default_rng(0).permutation(len(whole))[:1000]]))
    members: dict[str, dict[int, int]] = defaultdict(dict)
    for at, row in enumerate(rows):
        if row.label:
            members[row.label].setdefault(first[at], at)  # copies count once
    classes = {label: np.array(list(some.values())) for label, some in members.items()}
    warnings = []
    if small := [label for label, some in classes.items() if len(some) < audit.FEWEST]:
        warnings.append(
            f"{len(small)} of the classes, such as {small[0]}, have under {audit.FEWEST} pictures, too few to judge by."
        )
    judged = {label: some for label, some in classes.items() if label not in small}
    if judged:
        ids = [row.picture for row in rows]
        senses = (
            class_senses(context, judged, vectors, ids) if context else [ClassSense(k, k, v) for k, v in judged.items()]
        )
        rows = _with_verdicts(context, rows, vectors, senses)
    return [replace(row, score=1.0, sense=row.label) if row.label in small else row for row in rows], warnings


def _with_verdicts(context: RunContext | None, rows: list[Row], vectors: Floats, senses: list[ClassSense]) -> list[Row]:
    numbers = {label: number for number, label in enumerate(dict.fromkeys(sense.label for sense in senses))}
    labels, owners = (
        np.array([numbers.get(row.label, -1) for row in rows]),
        np.array([numbers[s.label] for s in senses]),
    )
    odds, shows = membership(context, [row.picture for row in rows], vectors, senses)
    verdicts, judged = audit.judge(odds, labels, owners), []
    for at, row in enumerate(rows):
        own, other = senses[verdicts.own[at]], senses[verdicts.other[at]]
        row = replace(row, score=float(verdicts.score[at]), sureness=float(verdicts.sureness[at]))
        if row.label not in numbers:
            judged.append(row)
        elif verdicts.mislabelled[at]:
            judged.append(
                replace(row, issue=Issue.MISLABELLED, suggested=other.label, reason=f"looks like {other.name}")
            )
        elif verdicts.outlier[at]:
            reason = (
                f"seems to show {shows[at]}"
                if shows.get(at) and shows[at] not in plain(row.label).split()
                else "unlike every class"
            )
            judged.append(replace(row, issue=Issue.OUTLIER, reason=reason))
        else:
            judged.append(replace(row, sense=own.name))
    return judged
