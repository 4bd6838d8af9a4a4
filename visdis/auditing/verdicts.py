"""Whether each picture of a labelled set belongs to its class, to another, or to none."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from visdis.auditing.findings import Issue, Row
from visdis.auditing.senses import SEEN, Group, find_groups, shown
from visdis.corpus.features import FeatureStore
from visdis.model import audit, clean
from visdis.model.arrays import Arrays, Floats, Mask, Rows
from visdis.model.matches import MIN_RESULTS_PER_SENSE
from visdis.model.nouns import plain_nouns
from visdis.model.phrases import Phrases
from visdis.model.similarity import common_part, unit
from visdis.model.weights import fitted
from visdis.sources.files.ranked import listed

_RIVALS = 3  # senses of other classes that a picture is compared with
_DOUBTFUL = 0.7  # of a typical member's closeness, below which looks alone cannot vouch for a picture
_CHUNK = 4096


def judge_classes(
    features: FeatureStore | None, rows: list[Row], whole: Floats, first: Rows
) -> tuple[list[Row], list[str]]:
    """The rows with their scores, senses and issues, and warnings. With no features, looks alone decide.

    Parameters
    ----------
    features : FeatureStore, optional
    rows : list of Row
        Readable pictures. Those with no label are left as they are.
    whole : array of shape (rows, d), of unit length
    first : array of rows, of shape (rows,)
        The same for a picture and its copies.
    """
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
    if judged := {label: some for label, some in classes.items() if label not in small}:
        looks = unit(whole - common_part(whole[np.random.default_rng(0).permutation(len(whole))[:1000]]))
        if features:
            groups = list(find_groups(features, judged, whole, looks, [row.picture for row in rows]))
        else:
            groups = [Group(label, label, some) for label, some in judged.items()]
        if mixed := sorted(judged.keys() - {group.label for group in groups}):
            warnings.append(f"With no one thing in common, and so checked for copies only: {listed(mixed)}.")
        rows = _with_verdicts(features, rows, looks, groups) if groups else rows
    return [
        replace(row, score=1.0, sense=row.label) if row.label and not (row.sense or row.issue) else row for row in rows
    ], warnings


def _with_verdicts(features: FeatureStore | None, rows: list[Row], looks: Floats, groups: Sequence[Group]) -> list[Row]:
    numbers = {label: number for number, label in enumerate(dict.fromkeys(group.label for group in groups))}
    labels, owners = (np.array([numbers.get(each.label, -1) for each in some]) for some in (rows, groups))
    centres = clean.fit_centres(looks, [group.rows for group in groups])
    rivals, seen = _rivals(looks, labels, centres, owners, np.array([group.stray for group in groups]))
    seen[np.concatenate([group.rows for group in groups])] = True
    seen = (seen | (len(rows) <= SEEN / 3)) & (labels >= 0)
    meanings = features.siglip_embeddings([rows[at].picture for at in np.flatnonzero(seen)]) if features else {}
    own, other, stray = (audit.Nearest.none(len(rows)) for _ in range(3))
    for owner, run in groupby(range(len(groups)), owners.__getitem__):
        places, asked = list(run), np.flatnonzero((labels == owner) | (seen & (rivals == owner).any(axis=1)))
        closeness, inside = looks[asked] @ centres[places].T, labels[asked] == owner
        odds = _log_odds([groups[at] for at in places], rows, asked, looks, meanings) if features else closeness
        for column, at in enumerate(places):
            # Looks have vouched for the pictures that were not seen.
            sides = [(stray, inside & seen[asked])] if groups[at].stray else [(own, inside), (other, ~inside)]
            for side, some in sides:
                side.offer(at, asked[some], odds[some, column], closeness[some, column])
    own.odds[labels < 0] = 0
    verdicts = audit.judge(own, other, stray) if features else audit.judge_by_looks(own.closeness, other.closeness)
    rows = list(rows)
    for at in np.flatnonzero(labels >= 0).tolist():
        row = replace(rows[at], score=float(verdicts.score[at]), sureness=float(verdicts.sureness[at]))
        if verdicts.mislabelled[at]:
            home = groups[other.group[at]]
            row = replace(
                row, issue=Issue.MISLABELLED, suggested=home.label, reason=f"looks like {home.name}", group=home.name
            )
        elif verdicts.outlier[at] and seen[at]:
            name = groups[stray.group[at]].name if stray.odds[at] > max(own.odds[at], 0) else ""
            row = replace(row, issue=Issue.OUTLIER, group=name)
        else:
            row = replace(row, sense=groups[own.group[at]].name)
        rows[at] = row
    return _explained(rows, {group.label: group.phrases for group in groups}, meanings)


def _rivals(looks: Floats, labels: Rows, centres: Floats, owners: Rows, strays: Mask) -> tuple[Rows, Mask]:
    """For each picture, the other classes that it looks most like, and whether looks leave a doubt about its own."""
    rivals, doubtful = [], []
    for start in range(0, len(looks), _CHUNK):
        closeness, own = looks[start : start + _CHUNK] @ centres.T, labels[start : start + _CHUNK, None] == owners
        rivals.append(owners[np.argsort(np.where(own | strays, np.inf, -closeness), axis=1)[:, :_RIVALS]])
        ours, theirs = (closeness.max(axis=1, where=side, initial=0) for side in (own & ~strays, own == strays))
        doubtful.append(ours < theirs.clip(min=_DOUBTFUL))
    return np.concatenate(rivals), np.concatenate(doubtful)


def _log_odds(groups: Sequence[Group], rows: Sequence[Row], asked: Rows, looks: Floats, by_id: Arrays) -> Floats:
    """Shape (asked, groups), for the groups of one class. `asked` is sorted, and holds their rows."""
    unseen = np.full_like(next(iter(by_id.values())), np.nan)
    meanings = np.array([by_id.get(rows[at].picture, unseen) for at in asked])
    bags = [np.searchsorted(asked, group.rows) for group in groups]
    described = clean.describe(looks[asked], meanings, bags, bags, groups[0].phrases)
    return audit.against_members(clean.log_odds(described, looks[asked], meanings, fitted()), bags[0])


def _explained(rows: list[Row], phrases: Mapping[str, Phrases | None], meanings: Arrays) -> list[Row]:
    """Says what each outlier shows. Three or more findings of a class that show one thing are a group."""
    loose = defaultdict(list)
    for at, row in enumerate(rows):
        if row.issue == Issue.OUTLIER and not row.group:
            loose[row.label].append(at)
    for label, some in loose.items():
        if words := phrases[label]:
            vectors = np.array([meanings[rows[at].picture] for at in some])
            names = np.array(plain_nouns(words, vectors), object)
            for alike in audit.alike_among(vectors, fitted()):
                names[alike] = shown(words, words.scores(vectors[alike]))
            for at, name in zip(some, names, strict=True):
                rows[at] = replace(rows[at], group=name)
    rows = [
        replace(row, reason=f"seems to show {row.group}" if row.group else "unlike every class")
        if row.issue == Issue.OUTLIER
        else row
        for row in rows
    ]
    sizes = Counter((row.label, row.group) for row in rows)
    return [row if sizes[row.label, row.group] >= MIN_RESULTS_PER_SENSE else replace(row, group="") for row in rows]
