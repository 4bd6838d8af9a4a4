"""Decides whether each picture of a labelled set belongs to its class, to another, or to none."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from visdis.auditing.findings import Issue, Row
from visdis.auditing.senses import SAMPLED_PER_SET, FittedClass, Group, best_noun, fit_classes
from visdis.corpus.features import FeatureStore
from visdis.model import audit, clean
from visdis.model.arrays import Floats, Mask, Rows
from visdis.model.matches import MIN_RESULTS_PER_SENSE
from visdis.model.nouns import plain_nouns
from visdis.model.own_features import judge_by_closeness
from visdis.model.similarity import common_part, unit
from visdis.model.weights import fitted
from visdis.sources.files.ranked import listed

MIN_PICTURES_PER_CLASS = 5  # to say what it looks like
_RIVAL_SENSES = 3  # of other classes, that a picture is compared with
_MAX_EMBEDDED_IN_FULL = SAMPLED_PER_SET // 3  # pictures in a set that SigLIP embeds all of
_MIN_SURE_CLOSENESS = 0.7  # to its class, where 1 is typical. Below it, the backbone alone cannot vouch for a picture
_ROWS_PER_BLOCK = 4096


class _Best:
    """For each picture, the group with the highest log odds so far: its name, its class, and those log odds."""

    def __init__(self, count: int) -> None:
        self.log_odds = np.full(count, -np.inf)
        self.names = np.full(count, "", object)
        self.labels = np.full(count, "", object)

    def update(self, label: str, name: str, rows: Rows, log_odds: Floats) -> None:
        """Record a group for those of the `rows` that it fits better than any earlier group did."""
        is_better = log_odds > self.log_odds[rows]
        self.log_odds[rows[is_better]] = log_odds[is_better]
        self.names[rows[is_better]] = name
        self.labels[rows[is_better]] = label


@dataclass(frozen=True)
class _Evidence:
    """What competes for each picture of the set."""

    own: _Best  # the senses of its class
    other: _Best  # those of other classes
    stray: _Best  # the groups of wrong pictures in its class
    alternative: _Best  # the alternatives to its class, by their lead

    @staticmethod
    def empty(count: int) -> "_Evidence":
        return _Evidence(_Best(count), _Best(count), _Best(count), _Best(count))


def judge_classes(
    rows: Sequence[Row],
    vectors: Floats,
    originals: Rows,
    features: FeatureStore | None = None,
    lexicons: Sequence[Path] = (),
) -> tuple[list[Row], list[str]]:
    """Return the rows with their scores, senses and issues, and some warnings.

    Parameters
    ----------
    rows : sequence of Row
        Readable pictures. Those with no label are left as they are.
    vectors : array of shape (rows, d), of unit length
    originals : array of shape (rows,)
        Equal for a picture and its copies, which count once.
    features : FeatureStore, optional
        Without it, the vectors are the user's own, and they alone decide.
    lexicons : sequence of Path
        The user's own lexicon files.
    """
    classes = _distinct_members(rows, originals)
    rows = [_unjudged(row) for row in rows]
    warnings = []
    small = [label for label, members in classes.items() if len(members) < MIN_PICTURES_PER_CLASS]
    if small:
        warnings.append(
            f"{len(small)} of the classes, such as {small[0]}, have under {MIN_PICTURES_PER_CLASS} pictures, "
            "too few to judge by."
        )
    classes = {label: members for label, members in classes.items() if label not in small}
    if not classes:
        return rows, warnings
    shuffled = np.random.default_rng(0).permutation(len(vectors))  # `common_part` reads only the first rows
    visual = unit(vectors - common_part(vectors[shuffled]))
    if features is None:
        return _judge_by_closeness(rows, visual, classes), warnings

    fits = list(fit_classes(features, classes, vectors, [row.picture for row in rows], lexicons))
    mixed = sorted(fit.label for fit in fits if not fit.senses)
    if mixed:
        warnings.append(f"With no one thing in common, and so checked for copies only: {listed(mixed)}.")
    fits = [fit for fit in fits if fit.senses]
    if fits:
        rows = _judge_by_model(rows, visual, fits, features)
    return rows, warnings


def _unjudged(row: Row) -> Row:
    """Return a row as it stands if its class cannot be judged: its label is trusted."""
    if not row.label:
        return row
    return replace(row, score=1.0, sense=row.label)


def _distinct_members(rows: Sequence[Row], originals: Rows) -> dict[str, Rows]:
    """Return the rows of each class, with only the first of a picture's copies."""
    members: dict[str, dict[int, int]] = defaultdict(dict)
    for index, row in enumerate(rows):
        if row.label:
            members[row.label].setdefault(originals[index], index)
    return {label: np.array(list(by_original.values())) for label, by_original in members.items()}


def _judge_by_closeness(rows: Sequence[Row], visual: Floats, classes: Mapping[str, Rows]) -> list[Row]:
    """Judge the user's own features by each picture's closeness to the classes' centres."""
    labels = np.array([row.label for row in rows], object)
    evidence = _Evidence.empty(len(rows))
    for label, centre in zip(classes, clean.fit_centres(visual, list(classes.values())), strict=True):
        closeness = (visual @ centre).clip(min=0)
        is_member = labels == label
        evidence.own.update(label, label, np.flatnonzero(is_member), closeness[is_member])
        evidence.other.update(label, label, np.flatnonzero(~is_member), closeness[~is_member])
    verdicts = judge_by_closeness(evidence.own.log_odds.clip(min=0), evidence.other.log_odds.clip(min=0))
    return _with_verdicts(rows, evidence, verdicts, np.full(len(rows), "", object))


def _judge_by_model(
    rows: Sequence[Row], visual: Floats, fits: Sequence[FittedClass], features: FeatureStore
) -> list[Row]:
    """Judge each picture against its class's senses, strays and alternatives, and the nearest other classes."""
    numbers = {fit.label: number for number, fit in enumerate(fits)}
    class_numbers = np.array([numbers.get(row.label, -1) for row in rows])
    rivals, is_uncertain = _rivals(visual, class_numbers, fits)

    is_embedded = is_uncertain | (len(rows) <= _MAX_EMBEDDED_IN_FULL)
    for fit in fits:
        for group in (*fit.senses, *fit.strays):
            is_embedded[group.rows] = True
    is_embedded &= class_numbers >= 0
    embedded_ids = [rows[index].picture for index in np.flatnonzero(is_embedded).tolist()]
    semantic_by_id = features.siglip_embeddings(embedded_ids)
    not_embedded = np.full_like(fitted().mean_picture, np.nan)

    def semantic_of(indices: Rows) -> Floats:
        return np.array([semantic_by_id.get(rows[index].picture, not_embedded) for index in indices])

    evidence = _Evidence.empty(len(rows))
    for number, fit in enumerate(fits):
        features.progress("Judging the pictures", number, len(fits))
        is_member = class_numbers == number
        is_rival = is_embedded & (rivals == number).any(axis=1)
        asked = np.flatnonzero(is_member | is_rival)
        _score_class(evidence, fit, asked, is_member[asked], visual[asked], semantic_of(asked))

    keywords = {fit.label: fit.keyword for fit in fits}
    other_keywords = np.array([keywords.get(label) for label in evidence.other.labels], object)
    verdicts = audit.judge(
        own=np.where(class_numbers >= 0, evidence.own.log_odds, 0),
        other=evidence.other.log_odds,
        stray=evidence.stray.log_odds,
        lead=evidence.alternative.log_odds,
        other_leads=evidence.alternative.names == other_keywords,
    )
    verdicts = replace(verdicts, outlier=verdicts.outlier & is_embedded)  # the backbone has vouched for the others

    # An outlier is named by its group, else by the alternative that won it, else by a noun.
    names = np.full(len(rows), "", object)
    for number in np.unique(class_numbers[verdicts.outlier]):
        outliers = np.flatnonzero(verdicts.outlier & (class_numbers == number))
        phrases = fits[number].corpus.phrases
        assert phrases is not None
        pictures = semantic_of(outliers)
        names[outliers] = plain_nouns(phrases, pictures)
        for similar in audit.similar_outliers(pictures, fitted()):
            names[outliers[similar]] = best_noun(phrases, pictures[similar])
    names = np.where(evidence.alternative.log_odds > audit.MIN_LEAD, evidence.alternative.names, names)
    names = np.where(evidence.stray.log_odds > evidence.own.log_odds.clip(min=0), evidence.stray.names, names)
    return _with_verdicts(rows, evidence, verdicts, names)


def _rivals(visual: Floats, class_numbers: Rows, fits: Sequence[FittedClass]) -> tuple[Rows, Mask]:
    """Return the other classes that each picture looks most like, and whether that leaves a doubt about its own."""
    groups: list[Group] = []
    owners, is_sense = [], []
    for number, fit in enumerate(fits):
        groups += [*fit.senses, *fit.strays]
        owners += [number] * (len(fit.senses) + len(fit.strays))
        is_sense += [True] * len(fit.senses) + [False] * len(fit.strays)
    centres = clean.fit_centres(visual, [group.rows for group in groups])

    rivals, is_uncertain = [], []
    for start in range(0, len(visual), _ROWS_PER_BLOCK):
        block = slice(start, start + _ROWS_PER_BLOCK)
        closeness = visual[block] @ centres.T
        in_own_class = class_numbers[block, None] == owners
        is_own_sense = in_own_class & is_sense
        is_other_sense = ~in_own_class & is_sense
        is_own_stray = in_own_class & ~is_own_sense
        nearest = np.argsort(np.where(is_other_sense, -closeness, np.inf), axis=1)[:, :_RIVAL_SENSES]
        rivals.append(np.array(owners)[nearest])
        own = closeness.max(axis=1, where=is_own_sense, initial=0)
        needed = closeness.max(axis=1, where=is_other_sense | is_own_stray, initial=_MIN_SURE_CLOSENESS)
        is_uncertain.append(own < needed)
    return np.concatenate(rivals), np.concatenate(is_uncertain)


def _score_class(
    evidence: _Evidence, fit: FittedClass, rows: Rows, is_member: Mask, visual: Floats, semantic: Floats
) -> None:
    """Score a class's members against its groups and alternatives, and other classes' pictures against its senses.

    `rows` is sorted and holds all the members. The other arrays have an element for each of them.
    """
    bags = [np.searchsorted(rows, group.rows) for group in (*fit.senses, *fit.strays)]
    described = clean.describe(visual, semantic, bags, bags, fit.corpus.phrases)
    log_odds = clean.log_odds(described, visual, semantic, fitted())
    for column, sense in enumerate(fit.senses):
        evidence.own.update(fit.label, sense.name, rows[is_member], log_odds[is_member, column])
        evidence.other.update(fit.label, sense.name, rows[~is_member], log_odds[~is_member, column])

    embedded = is_member & ~np.isnan(semantic[:, 0])
    for column, stray in enumerate(fit.strays, start=len(fit.senses)):
        evidence.stray.update(fit.label, stray.name, rows[embedded], log_odds[embedded, column])
    if fit.alternatives:
        leads = audit.alternative_leads(fit.corpus, fit.alternatives, semantic[embedded])
        leads[~audit.fits_best(fit.corpus, fit.alternatives, semantic[embedded])] = -np.inf
        for query, lead in zip(fit.alternatives, leads.T, strict=True):
            evidence.alternative.update(fit.label, query.name, rows[embedded], lead)


def _with_verdicts(
    rows: Sequence[Row], evidence: _Evidence, verdicts: audit.Verdicts, outlier_names: np.ndarray
) -> list[Row]:
    """Return the rows with their verdicts. Three or more findings of a class that show one thing are a group."""
    judged = list(rows)
    for index in np.flatnonzero(evidence.own.labels != "").tolist():
        score, sureness = float(verdicts.score[index]), float(verdicts.sureness[index])
        row = replace(rows[index], score=score, sureness=sureness, sense="")
        if verdicts.mislabelled[index]:
            name, label = evidence.other.names[index], evidence.other.labels[index]
            row = replace(row, issue=Issue.MISLABELLED, suggested=label, reason=f"looks like {name}", group=name)
        elif verdicts.outlier[index]:
            name = outlier_names[index]
            reason = f"seems to show {name}" if name else "unlike every class"
            row = replace(row, issue=Issue.OUTLIER, reason=reason, group=name)
        else:
            row = replace(row, sense=evidence.own.names[index])
        judged[index] = row
    sizes = Counter((row.label, row.group) for row in judged)
    for index, row in enumerate(judged):
        if sizes[row.label, row.group] < MIN_RESULTS_PER_SENSE:
            judged[index] = replace(row, group="")
    return judged
