"""What to ask the user next: the results that visdis is least sure of, and the likes of what they dropped."""

from collections.abc import Collection

import numpy as np

from visdis.model.similarity import affinity
from visdis.types import Member, Prediction, Result


def held_out(result: Result) -> list[str]:
    """The labelled pictures that are in no sense's bag, and their near duplicates."""
    row = result.analysis.index.row
    rows = {row[picture.id] for picture, _ in result.analysis.held_out}
    return [id for id, at in row.items() if at in rows]


def least_sure(result: Result) -> list[Prediction]:
    """The results that the user has not decided, those nearest to the strictness first. Copies are asked about once."""
    row = result.analysis.index.row
    settled = {row.get(id) for id in (*result.selection.placed, *held_out(result))}
    left = {row[each.picture.id]: each for each in reversed(result.results) if row[each.picture.id] not in settled}
    return sorted(left.values(), key=lambda each: abs(each.score - result.request.params.strictness))


def likes_of(result: Result, dropped: Collection[str]) -> list[Member]:
    """The kept pictures that look more like a dropped one than like their own sense, the likest first."""
    index, corpus = result.analysis.index, result.analysis.corpus
    if not (rows := [index.row[id] for id in dropped if id in index.row]):
        return []
    closeness, leads = (corpus.visual @ corpus.visual[rows].T).max(axis=1), dict[Member, float]()
    for sense in result.senses:
        if kept := [member for member in sense.kept if member.picture.id in index.row]:
            own = affinity(corpus.visual, index.rows(member.picture for member in kept))
            lead = closeness - np.maximum(own, corpus.threshold)
            leads |= {m: lead[index.row[m.picture.id]] for m in kept if m.picture.id not in result.selection.placed}
    return sorted((member for member in leads if leads[member] > 0), key=lambda member: -leads[member])
