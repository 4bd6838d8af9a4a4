"""Which pictures of a labelled set belong to another class, or to none.

A class is read as a keyword's results are, by the same tree and the same probability of belonging. The constants were
chosen on the wild, scraped and recorded sets of docs/benchmarks.md.
"""

from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.special import expit

from visdis.model.arrays import Floats, Mask, Rows
from visdis.model.clusters import Cluster, dendrogram
from visdis.model.corpus import Corpus
from visdis.model.match import least_results, relevant_positions
from visdis.model.matches import MIN_RESULTS_PER_SENSE
from visdis.model.phrases import Kind, Phrases
from visdis.model.relevance import shows_keyword
from visdis.model.weights import Weights
from visdis.params import TUNABLES, Params

FEWEST = 5  # pictures of a class, to say what it looks like
# Log odds by which another phrase may fit a thing better than the class's name does.
_NAMED = 2.5  # "coupe" beats "jaguar" by 1 on its cars, and "cougar" beats "leopard" by 7 on cougars
_SAME_THING = 4.0  # where the tree takes it for a mere look
_WHOLE_CLASS = 16.0  # times the square of its share: what a class is full of is likelier to be meant
_LOOK_ALIKE = 0.3  # mean cosine in a wrong group. Streets that a bicycle is lost in have 0.2
_KNOWN = 0.2  # of a class that its name must fit, to count for more than the majority
_TRUST = 1.5  # log odds for having been put in the class
_CLEARLY, _LOOKS = 3.0, 2.0  # log odds by which another class must win, and for a whole unit of closeness
_TYPICAL = 8.0  # log odds of a typical member, at most
_ONE_THING = 0.5  # cosine in meaning
# In closeness, where 1 is that of a typical member.
_ALIKE, _CLOSER = 0.5, 0.2


@dataclass(frozen=True)
class Nearest:
    """For each of n pictures, the best of some groups, how likely it belongs there, and how close it looks."""

    group: Rows
    odds: Floats
    closeness: Floats

    @staticmethod
    def none(count: int) -> "Nearest":
        return Nearest(np.full(count, -1), np.full(count, -np.inf), np.zeros(count))

    def offer(self, group: int, rows: Rows, odds: Floats, closeness: Floats) -> None:
        better = odds > self.odds[rows]
        rows = rows[better]
        self.group[rows], self.odds[rows], self.closeness[rows] = group, odds[better], closeness[better].clip(min=0)


@dataclass(frozen=True)
class Verdicts:
    """Each has shape (n,)."""

    score: Floats
    mislabelled: Mask
    outlier: Mask
    sureness: Floats


def shortfall(phrases: Phrases, scores: Floats) -> Floats:
    """By how much the best phrase beats the name and its kinds: "blood orange" is one, "orange juice" none.

    People and what they do are left out, as a surfer or surfing is no reason to doubt a surfboard.

    Parameters
    ----------
    phrases : Phrases
    scores : array of shape (..., texts)
    """
    names = phrases.below | (np.arange(len(phrases.texts)) == 0)
    return np.asarray(
        scores[..., names | ~np.isin(phrases.kinds, [Kind.PEOPLE, Kind.ACTIVITY])].max(axis=-1)
        - scores[..., names].max(axis=-1)
    )


def with_known_name(phrases: Phrases, scores: Floats) -> Phrases | None:
    """A name that says little, as "n02128925" does, is joined by each noun that fits a good part of the class.

    None if neither it nor any noun fits, as for a class of all other things.

    Parameters
    ----------
    phrases : Phrases
    scores : array of shape (pictures, texts)
    """
    own, least, nouns = len(phrases.own), max(_KNOWN * len(scores), MIN_RESULTS_PER_SENSE), list[int]()
    if ((short := shortfall(phrases, scores)) <= _NAMED).sum() >= least:
        return phrases
    lead = scores[:, own:] - scores[:, phrases.kinds == Kind.THING].max(axis=1, keepdims=True) + _NAMED
    while (lead > 0).sum(axis=0).max() >= least:
        nouns.append(int(np.where((lead > 0).sum(axis=0) >= least, lead.clip(min=0).sum(axis=0), 0).argmax()))
        lead = lead[lead[:, nouns[-1]] <= 0]
    if not nouns:
        return phrases if (short <= _SAME_THING).sum() >= MIN_RESULTS_PER_SENSE else None
    order = np.r_[:own, own + np.array(nouns), own : len(phrases.texts)]
    texts, below = tuple(phrases.texts[at] for at in order), phrases.below[order] | np.isin(order - own, nouns)
    vectors = np.r_[phrases.own, phrases.nouns[nouns]]
    masks = (below, phrases.related[order], phrases.in_glosses[order])
    return Phrases(texts, vectors, phrases.nouns, phrases.zipf[order], phrases.kinds[order], *masks)


def senses_and_strays(
    corpus: Corpus, leads: Floats, closeness: Floats, weights: Weights
) -> tuple[list[Rows], list[Rows]]:
    """The senses of a class's name, the largest first, and the groups that show something else. Junk is in neither.

    Parameters
    ----------
    corpus : Corpus
        Of one class, whose pictures are all in the sample.
    leads, closeness : arrays of shape (pictures, other classes)
        By how much each class's name fits a picture better than its own does, and how like that class it looks.
    weights : Weights
    """
    phrases, scores = corpus.phrases, corpus.phrase_scores
    assert phrases is not None and scores is not None
    relevant = relevant_positions(corpus, weights)
    if len(relevant) < MIN_RESULTS_PER_SENSE:
        return [corpus.sample], []
    tree = dendrogram(corpus, relevant, weights)
    lowest_alpha = TUNABLES["alpha"].low or 0

    def claim(rows: Rows) -> float:
        return float(leads[rows].mean(axis=0).max(where=np.median(closeness[rows], axis=0) >= _ALIKE, initial=-np.inf))

    # Where another name wins on the whole class, as among breeds, the model does not know the names.
    known = any(claim(leaf.positions) <= 0 for leaf in tree.cut(lowest_alpha))

    def is_stray(rows: Rows, *, apart: bool) -> bool:
        share = len(rows) / len(scores)
        allowed = max(_NAMED if apart else _SAME_THING, _WHOLE_CLASS * share**2)
        claimed = known and claim(rows) > (0 if apart and share < 0.5 else _NAMED)
        return claimed or bool(shortfall(phrases, scores[rows].mean(axis=0)) > allowed)

    def look_alike(rows: Rows) -> bool:
        return bool((corpus.visual[rows] @ corpus.visual[rows].T)[np.triu_indices(len(rows), 1)].mean() >= _LOOK_ALIKE)

    def strays_within(cluster: Cluster) -> list[Rows]:
        found = []
        for child in cluster.children if cluster.rho >= lowest_alpha else ():
            if is_stray(child.positions, apart=False) and look_alike(child.positions):
                found.append(child.positions)
            else:
                found += strays_within(child)
        return found

    senses, strays = list[Rows](), list[Rows]()
    things = sorted(tree.cut(Params.alpha), key=lambda cluster: -len(cluster.positions))
    least = least_results(len(relevant), Params())
    for thing in things:
        rows, within = thing.positions, strays_within(thing)
        rest = np.setdiff1d(rows, np.concatenate([rows[:0], *within]))
        if len(rest) < MIN_RESULTS_PER_SENSE or is_stray(rest, apart=True):
            strays += [rows] if look_alike(rows) else within
        elif thing is things[0] or (len(rows) >= least and shows_keyword(corpus, rows)):
            senses.append(rest)
            strays += within
    return (sorted(senses, key=len, reverse=True), strays) if senses else ([corpus.sample], [])


def against_members(odds: Floats, members: Rows) -> Floats:
    """Among drawings or scans anything is likely to belong anywhere, so a class whose members are very sure asks more.

    Parameters
    ----------
    odds : array of shape (n, the groups of one class)
    members : array of rows
        Of the first group.
    """
    return odds - max(float(np.median(odds[members, 0])) - _TYPICAL, 0)


def alike_among(meanings: Floats, weights: Weights) -> list[Rows]:
    """The groups among some outliers' vectors (n, d) that show one thing."""
    if len(meanings) < MIN_RESULTS_PER_SENSE:
        return []
    found = fcluster(linkage(meanings - weights.mean_picture, "average", "cosine"), 1 - _ONE_THING, "distance")
    return [
        rows for number in np.unique(found) if len(rows := np.flatnonzero(found == number)) >= MIN_RESULTS_PER_SENSE
    ]


def judge(own: Nearest, other: Nearest, stray: Nearest) -> Verdicts:
    """Sets the senses of each picture's class against those of other classes, against its strays, and against none."""
    ours, theirs, strays = (each.odds + _LOOKS * each.closeness + _TRUST for each in (own, other, stray))
    theirs, none = theirs - _CLEARLY, strays.clip(min=0)
    mislabelled = (
        (theirs > ours) & (theirs + _CLEARLY > (strays - _CLEARLY).clip(min=_TRUST)) & (other.closeness >= _ALIKE / 4)
    )
    doubt = np.where(mislabelled, theirs, none) - ours
    return Verdicts(expit(-doubt), mislabelled, ~mislabelled & (doubt > 0), doubt)


def judge_by_looks(own: Floats, other: Floats) -> Verdicts:
    """By closeness alone, for features of an unknown kind. It spares unusual members, which no words vouch for."""
    # The less a picture looks like its own class, the less another has to win by.
    mislabelled = (other >= _ALIKE / 2) & (other - own >= _CLOSER * (own / _ALIKE).clip(0.25, 1))
    best = np.maximum(own, other)
    return Verdicts(own, mislabelled, best < _ALIKE / 2, np.where(mislabelled, other - own, 1 - best))
