"""Makes a corpus of each class, with its name as the keyword, and names the groups that the model finds in it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from visdis.corpus.features import FeatureStore
from visdis.corpus.text import MAX_SAMPLED_RESULTS, prompts_of, spread
from visdis.model import audit
from visdis.model.arrays import Floats, Rows
from visdis.model.corpus import Corpus, TextQuery
from visdis.model.matches import no_rows
from visdis.model.naming import first_free, noun_names
from visdis.model.nouns import may_name
from visdis.model.phrases import Phrases
from visdis.model.similarity import common_part, unit
from visdis.model.weights import fitted
from visdis.sources.queries.english import words
from visdis.sources.queries.lexicon import look_up
from visdis.types import Candidate

# SigLIP is slow, so it embeds a sample of each class, and later only the pictures that the backbone leaves in doubt.
SAMPLED_PER_SET = 6000
_MIN_SAMPLED_PER_CLASS = 40
_MAX_KEYWORD_LENGTH = 100
_MIN_NAME_SCORE = 3.93  # that SigLIP gives a noun which truly fits. Its scores are low even then

# What a search for any thing returns besides the thing: each a name and its glosses. SigLIP reads a label, and knows
# what a dish is made from, so these pictures fit the class's name too.
_ALTERNATIVES = {
    "{} packaging": (
        "a bottle with {} on its label",
        "a packet or box with {} on its label",
        "a jar or can with {} on its label",
    ),
    "drink made from {}": ("served in a glass or cup",),
    "food made from {}": ("a cooked dish on a plate", "a dessert or baked goods"),
}


@dataclass(frozen=True, eq=False)
class Group:
    """Pictures of a class that show one thing: a sense of its name, or else something that strayed in."""

    name: str
    rows: Rows


@dataclass(frozen=True, eq=False)
class FittedClass:
    """A class as the model sees it. Its groups hold rows of the whole set."""

    label: str
    keyword: str
    senses: list[Group]
    strays: list[Group]
    corpus: Corpus
    alternatives: tuple[TextQuery, ...]


def fit_classes(
    features: FeatureStore, classes: Mapping[str, Rows], vectors: Floats, ids: Sequence[str], lexicons: Sequence[Path]
) -> Iterator[FittedClass]:
    """Fit the model to each class in turn. `vectors` and `ids` are the whole set's, and `classes` holds their rows."""
    sample_size = int(np.clip(SAMPLED_PER_SET // len(classes), _MIN_SAMPLED_PER_CLASS, MAX_SAMPLED_RESULTS))
    samples = {label: spread(rows, sample_size) for label, rows in classes.items()}
    semantic_by_id = features.siglip_embeddings([ids[row] for row in np.concatenate(list(samples.values()))])
    keywords = [_as_keyword(label) for label in classes]
    class_names = features.phrases(keywords)

    for number, (label, rows) in enumerate(samples.items()):
        features.progress("Looking for hidden senses", number, len(classes))
        keyword = keywords[number]
        semantic = np.array([semantic_by_id[ids[row]] for row in rows])
        other_classes = set(keywords) - {keyword}
        entry = [sense for sense in look_up(keyword, lexicons) if sense.query not in other_classes]
        corpus = _without_kinds(_class_corpus(features, keyword, entry, vectors[rows], semantic), other_classes)
        alternatives = [_text_query(features, candidate) for candidate in _templates_for(keyword)]
        for other in _best_fitting_classes(corpus, class_names):
            if keywords[other] != keyword:
                alternatives.append(TextQuery(keywords[other], class_names[other : other + 1], no_rows()))
        found = audit.fit_class(corpus, alternatives, fitted())

        sense_names = _sense_names(corpus, found.senses) if len(found.senses) > 1 else [label]
        senses = [Group(name, rows[sense]) for name, sense in zip(sense_names, found.senses, strict=False)]
        strays = [Group(_stray_name(corpus, found.alternatives, stray), rows[stray]) for stray in found.strays]
        # The scores take 30 kB a picture, which is too much to keep for every class.
        yield FittedClass(label, keyword, senses, strays, replace(corpus, phrase_scores=None), found.alternatives)


def _as_keyword(label: str) -> str:
    """Return a label as words, without the number before it: "001.Touring_Bicycle" becomes "touring bicycle"."""
    text = re.sub(r"^\W*\d+[._-]|_", " ", label)
    return " ".join(words(text))[:_MAX_KEYWORD_LENGTH] or "class"


def _class_corpus(
    features: FeatureStore, keyword: str, entry: Sequence[Candidate], vectors: Floats, semantic: Floats
) -> Corpus:
    """Return a corpus whose results are a class's pictures, and whose queries are its entry or else its name."""
    queries = [_text_query(features, sense, rank) for rank, sense in enumerate(entry, start=1)]
    if not queries:
        queries = [_text_query(features, Candidate(keyword, 0, ()))]
    phrases = features.vocabulary(keyword, {sense.query: sense.glosses for sense in entry})
    rows = np.arange(len(vectors))
    return Corpus(
        visual=unit(vectors - common_part(vectors)),
        results=rows,
        sample=rows,
        queries=tuple(queries),
        semantic=semantic,
        phrases=phrases,
        phrase_scores=phrases.scores(semantic),
    )


def _without_kinds(corpus: Corpus, other_classes: set[str]) -> Corpus:
    """Return a corpus in which no other class is a kind of this one: beside "seahorse", a horse is no sea horse."""
    phrases = corpus.phrases
    assert phrases is not None
    spellings = {name.replace(" ", "") for name in other_classes}
    is_kind = phrases.is_hyponym.copy()
    for index in np.flatnonzero(is_kind)[1:]:  # the first is the keyword itself
        is_kind[index] = phrases.texts[index].replace(" ", "") not in spellings
    return replace(corpus, phrases=replace(phrases, is_hyponym=is_kind))


def _text_query(features: FeatureStore, candidate: Candidate, entry_rank: int = 0) -> TextQuery:
    return TextQuery(candidate.query, features.phrases(prompts_of(candidate)), no_rows(), entry_rank)


def _templates_for(keyword: str) -> Iterator[Candidate]:
    for name, glosses in _ALTERNATIVES.items():
        yield Candidate(name.format(keyword), 0, (), tuple(gloss.format(keyword) for gloss in glosses))


def _best_fitting_classes(corpus: Corpus, class_names: Floats) -> list[int]:
    """Return the classes whose names are the best for some picture of this one."""
    winners = corpus.score_sample(class_names).argmax(axis=1)
    return sorted(set(winners.tolist()))


def _sense_names(corpus: Corpus, senses: Sequence[Rows]) -> list[str]:
    """Return a different name for each sense of a class."""
    names: list[str] = []
    for index, sense in enumerate(senses):
        rivals = [*senses[:index], *senses[index + 1 :]]
        names.append(first_free(noun_names(corpus, sense, rivals, fitted(), len(senses)), names))
    return names


def _stray_name(corpus: Corpus, alternatives: Sequence[TextQuery], positions: Rows) -> str:
    """Return what a group of wrong pictures shows: the alternative that won them, or else the best noun."""
    assert corpus.phrases is not None
    pictures = corpus.sample_semantic[positions]
    if not alternatives:
        return best_noun(corpus.phrases, pictures)
    leads = audit.alternative_leads(corpus, alternatives, pictures).mean(axis=0)
    return alternatives[leads.argmax()].name


def best_noun(phrases: Phrases, pictures: Floats) -> str:
    """Return the phrase other than the keyword's that fits some pictures best. A rare noun is seldom meant."""
    scores = phrases.scores(pictures)
    mean_scores = scores.mean(axis=0)
    allowed = may_name(phrases, scores) & ~phrases.is_hyponym & (mean_scores >= _MIN_NAME_SCORE)
    if not allowed.any():
        return "something else"
    return phrases.texts[np.where(allowed, mean_scores + phrases.zipf, -np.inf).argmax()]
