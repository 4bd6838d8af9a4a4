"""What each class of a labelled set means, and whether it hides a second sense."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from visdis.method import clean, discover
from visdis.method.arrays import Floats, Rows
from visdis.method.meaning import Phrases
from visdis.method.names import plain_nouns, ranked_names
from visdis.method.select import senses_of
from visdis.method.weights import fitted
from visdis.params import Params
from visdis.pipeline.context import RunContext
from visdis.pipeline.meaning import spread
from visdis.sources.queries.english import words

# The image-text model is the slower one. It sees about this many pictures of a set, and at least and at most these of
# a class. Besides, it sees every picture that looks doubtful.
_SEEN, _FEWEST_SEEN, _MOST_SEEN = 6000, 40, 200
_DOUBTFUL = 0.9  # chance by look, below which looks alone cannot vouch for a picture


@dataclass(frozen=True)
class ClassSense:
    label: str
    name: str
    rows: Rows
    phrases: Phrases | None = None  # those of its label


def class_senses(
    context: RunContext, classes: Mapping[str, Rows], vectors: Floats, ids: Sequence[str]
) -> list[ClassSense]:
    most = int(np.clip(_SEEN // len(classes), _FEWEST_SEEN, _MOST_SEEN))
    seen = {label: spread(rows, most) for label, rows in classes.items()}
    pictures, senses = context.meaning.pictures([ids[row] for rows in seen.values() for row in rows]), []
    for number, (label, rows) in enumerate(seen.items()):
        context.progress("Looking for hidden senses", number, len(classes))
        phrases, meanings = context.meaning.vocabulary(_as_words(label)), np.array([pictures[ids[row]] for row in rows])
        own = discover.Pictures(vectors[rows], np.arange(len(rows)), meanings, phrases, phrases.scores(meanings))
        senses += [ClassSense(label, name, rows[some], phrases) for name, some in _of_class(label, own).items()]
    return senses


def _of_class(label: str, pictures: discover.Pictures) -> dict[str, Rows]:
    """A class is treated as a keyword's results are."""
    tree, phrases, scores = discover.tree_of(pictures, fitted()), pictures.phrases, pictures.scores
    assert phrases and scores is not None
    if not tree or len(tree.rows) < len(scores) / 2:  # the label says little about its pictures, as "n02128925" does
        return {label: pictures.seen}
    groups = senses_of(tree, Params())
    if len(groups) == 1:
        return {label: groups[0]}
    profiles, named = np.array([scores[rows].mean(axis=0) for rows in groups]), dict[str, Rows]()
    for place, rows in enumerate(groups):
        names = ranked_names(phrases, scores[rows], np.delete(profiles, place, 0), fitted(), len(groups))
        named[next(name for name in names if name not in named)] = rows
    return named


def _as_words(label: str) -> str:
    return " ".join(words(label))[:100] or "thing"


def membership(
    context: RunContext | None, ids: Sequence[str], vectors: Floats, senses: Sequence[ClassSense]
) -> tuple[Floats, dict[int, str]]:
    """The log odds (pictures, senses), and what each picture that belongs to none plainly shows."""
    bags = [sense.rows for sense in senses]
    by_look = clean.log_odds(
        clean.describe(vectors, None, bags, list(map(spread, bags)), None), vectors, None, fitted()
    )
    if not (context and (phrases := senses[0].phrases)):
        return by_look, {}
    doubtful = np.flatnonzero((clean.probabilities(by_look).max(axis=1) < _DOUBTFUL) | (len(ids) <= _SEEN / 3))
    seen = context.meaning.pictures([ids[at] for at in np.union1d(np.concatenate(bags), doubtful)])
    meanings = np.array([seen.get(id, np.full_like(phrases.text, np.nan)) for id in ids])
    every = np.concatenate([sense.phrases.own for sense in senses if sense.phrases])
    classes = clean.describe(vectors, meanings, bags, bags, phrases) | {"phrases": every}
    odds = clean.log_odds(classes, vectors, meanings, fitted())
    strays = [int(at) for at in doubtful if odds[at].max() < 0]
    return odds, dict(zip(strays, plain_nouns(phrases, meanings[strays]), strict=True))
