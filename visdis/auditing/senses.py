"""What each class of a labelled set means, and whether it hides a second sense."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, count

import numpy as np

from visdis.method import audit, clean, discover
from visdis.method.arrays import Floats, Rows
from visdis.method.meaning import OWN_NAME, for_drawings, mostly_drawn
from visdis.method.names import sense_names
from visdis.method.select import least_results
from visdis.params import Params
from visdis.pipeline.context import RunContext
from visdis.sources.queries.english import words
from visdis.sources.queries.vocabulary import lexicon, phrases_for

# The image-text model is the slower one. It sees about this many pictures of a set, and at least and at most these of
# a class. Besides, it sees every picture that looks doubtful.
_SEEN, _FEWEST_SEEN, _MOST_SEEN = 6000, 40, 200
_CHUNK = 2000  # pictures whose scores for all nouns are in memory at once


@dataclass(frozen=True)
class ClassSense:
    label: str
    name: str
    rows: Rows
    words: Floats | None = None  # the vectors of the phrases that stand for it
    gain: float = 1  # on its misfits


def class_senses(
    context: RunContext, classes: Mapping[str, Rows], vectors: Floats, ids: Sequence[str]
) -> list[ClassSense]:
    most = int(np.clip(_SEEN // len(classes), _FEWEST_SEEN, _MOST_SEEN))
    seen = {
        label: rows[np.linspace(0, len(rows) - 1, min(len(rows), most)).round().astype(int)]
        for label, rows in classes.items()
    }
    context.meaning.pictures([ids[row] for rows in seen.values() for row in rows])  # in one go, for one progress bar
    centres, senses = clean.fit_centres(vectors, list(classes.values())), []
    labels = context.meaning.phrases(list(map(_as_words, classes)))
    for number, (label, rows) in enumerate(seen.items()):
        context.progress("Looking for hidden senses", number, len(classes))
        senses += _of_class(
            context, label, rows, vectors, ids, np.delete(centres, number, 0), np.delete(labels, number, 0)
        )
    return senses


def _of_class(
    context: RunContext, label: str, rows: Rows, vectors: Floats, ids: Sequence[str], centres: Floats, labels: Floats
) -> list[ClassSense]:
    phrases = phrases_for(_as_words(label))
    texts, pictures = context.meaning.phrases(phrases.texts), context.meaning.pictures([ids[row] for row in rows])
    seen, own = np.array([pictures[ids[row]] for row in rows]), vectors[rows]
    scores = seen @ texts.T
    phrases = for_drawings(phrases) if mostly_drawn(phrases, scores) else phrases
    groups = discover.group_by_meaning(phrases, scores, own)
    if sum(map(len, groups)) < len(rows) / 2:  # the label says little about its pictures, as "n02128925" does
        groups = discover.group_by_meaning(replace(phrases, related=phrases.nouns), scores, own)
    main, *minor = groups or [np.arange(len(rows))]
    least = least_results(sum(map(len, groups)), Params())
    hidden = (
        group
        for group in minor
        if len(group) >= least
        and audit.is_hidden_sense(
            phrases, scores[group], len(group) / len(rows), clean.closeness(own[group], centres), seen[group] @ labels.T
        )
    )
    groups = [main, *hidden]
    profiles, senses = np.array([scores[group].mean(axis=0) for group in groups]), list[ClassSense]()
    for number, (group, profile) in enumerate(zip(groups, profiles, strict=True)):
        names = chain(
            sense_names(phrases, profile, np.delete(profiles, number, 0), {}), (f"{label} ({n})" for n in count(2))
        )
        name = next(name for name in names if all(name != sense.name for sense in senses)) if len(groups) > 1 else label
        telling = texts[clean.telling_phrases(phrases, profile)]
        senses.append(ClassSense(label, name, rows[group], telling, clean.DRAWN_GAIN if phrases.drawn else 1))
    return senses


def _as_words(label: str) -> str:
    return " ".join(words(label))[:100] or "thing"


def read_misfits(
    context: RunContext, ids: Sequence[str], senses: Sequence[ClassSense], near: audit.Nearest
) -> tuple[Floats, dict[int, str]]:
    """For the senses near each picture, with NaN where the model did not see it; and what each seen one shows."""
    sampled = np.concatenate([sense.rows for sense in senses])
    wanted = np.arange(len(ids)) if len(ids) <= _SEEN / 3 else np.union1d(sampled, np.flatnonzero(audit.doubtful(near)))
    nouns = list(lexicon().nouns)
    texts, names = context.meaning.phrases(nouns), np.array([sense.words for sense in senses])
    gains = np.array([sense.gain for sense in senses])
    misfits, shows = np.full(near.senses.shape, np.nan, np.float32), dict[int, str]()
    for start in range(0, len(wanted), _CHUNK):
        some = wanted[start : start + _CHUNK]
        by_id = context.meaning.pictures([ids[at] for at in some])
        pictures = np.array([by_id[ids[at]] for at in some])
        misfits[some] = np.take_along_axis(gains * clean.misfits(pictures, names, texts), near.senses[some], axis=1)
        best = (pictures @ texts.T).argmax(axis=1)
        shows |= {int(at): nouns[noun] for at, noun in zip(some, best, strict=True) if misfits[at].min() >= OWN_NAME}
    return misfits, shows
