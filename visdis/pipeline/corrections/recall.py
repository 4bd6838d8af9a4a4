"""Finds the senses that corrections of store format 1 name, as those have no anchors."""

import re

import numpy as np

from visdis.model.distinguish import DIFFERENT
from visdis.model.similarity import affinity
from visdis.sources.queries.english import singular, words
from visdis.types import Anchor, Correction, Edit, QueryAnalysis


def senses_named(correction: Correction) -> list[str]:
    target, value = correction.target, correction.value
    return {
        Edit.RENAME: [target],
        Edit.DROP_SENSE: [target],
        Edit.SPLIT: [target],
        Edit.MERGE: [target, value],
        Edit.PLACE: [value],
    }.get(correction.edit, [])


def recalled(analysis: QueryAnalysis, name: str) -> Anchor:
    """The anchor of a correction of store format 1, which names a sense by a query or as a group was named then.

    A group was "bike (bicycle)" after a word of its captions, or else "jaguar", "jaguar 2" and so on, the group that
    stood out most from the other pictures first.
    """
    keyword, evidence = re.escape(analysis.snapshot.keyword), analysis.evidence
    parsed = re.fullmatch(rf"{keyword}(?: \((.+)\))?(?: (\d+))?", name)
    if not parsed or any(query.text == name for query in analysis.top):
        return Anchor((name,))
    branches = evidence.tree.cut(lambda fork: fork.rho >= DIFFERENT) if evidence.tree else []
    groups = [[place for place in evidence.groups if evidence.homes.get(place) in each.leaves] for each in branches]
    searched = [place for place in range(len(analysis.top)) if place not in evidence.groups and evidence.theta[place]]

    def strength(places: list[int]) -> float:
        pictures = [picture for place in places for picture in analysis.top[place].pictures]
        if parsed[1]:
            share = np.mean([parsed[1] in map(singular, words(picture.hit.title)) for picture in pictures])
            return float(share) if share >= 0.4 else 0
        rows = analysis.index.rows(pictures)
        has_query = any(
            evidence.rho[q, places[0]] < DIFFERENT and 2 * len(evidence.bags[q]) > len(rows) for q in searched
        )
        return (
            0 if has_query else float((affinity(evidence.vectors, rows)[rows] - evidence.threshold).clip(min=0).sum())
        )

    ranked = sorted(filter(strength, filter(None, groups)), key=strength, reverse=True)[
        max(int(parsed[2] or 1), 1) - 1 :
    ]
    return Anchor(tuple(analysis.top[place].text for place in (ranked[0] if ranked else ())))
