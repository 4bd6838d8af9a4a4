"""The model's input: embeddings of a keyword's pictures and of its candidate queries."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.special import softmax

from visdis.model.arrays import Arrays, Floats, Mask, Rows
from visdis.model.matches import MIN_PICTURES_PER_QUERY
from visdis.model.phrases import Phrases
from visdis.model.similarity import neighbour_similarity, unit
from visdis.model.weights import fitted

_RANK_OUTSIDE_ENTRY = 3  # a query from another source is as likely beforehand as an entry's third sense
_MEAN_PICTURE_SHARE = 0.5  # of a text's score for the mean picture, which is subtracted: some texts fit any picture
_FREQUENCY_PRIOR = 1.5  # log odds for a word that is ten times as common
_TEMPERATURE = 2.0  # spreads a picture over its few best words, so that near synonyms overlap
_OWN_PHRASE_PRIOR = 3.0  # log odds for a phrase of the keyword's, over an everyday noun
_WORDS_IN_DISTRIBUTION = 1000  # the others have next to no probability for any of a keyword's results


@dataclass(frozen=True, eq=False)
class TextQuery:
    """A candidate query, such as "bass guitar"."""

    name: str
    embeddings: Floats | None  # (1 + glosses, e): SigLIP's, of its name and of each gloss. None without SigLIP
    found: Rows  # what the source returned for it, best first. Empty if it is searched among the results alone
    entry_rank: int = 0  # its rank in the keyword's lexicon entry, from 1, or 0 if another source proposed it
    mentions: Mask | None = None  # (sample,): which captions hold it
    required: bool = False  # the user insists on it, so it is compared whatever its θ

    @property
    def has_pictures(self) -> bool:
        """Whether the source returned enough pictures to judge it by."""
        return len(self.found) >= MIN_PICTURES_PER_QUERY

    @property
    def descriptions(self) -> Floats:
        """The mean of its name's embedding with each gloss's, or the name's alone. A gloss describes one aspect."""
        assert self.embeddings is not None
        name, glosses = self.embeddings[:1], self.embeddings[1:]
        return (name + glosses) / 2 if len(glosses) else name


@dataclass(frozen=True, eq=False)
class UserQuery:
    """A thing that the user adds as a sense or rules out, by words, by examples or by both."""

    name: str
    # (texts, e): SigLIP's embeddings of its words, and each description of a candidate that uses them. None if no words
    descriptions: Floats | None
    examples: Rows
    found: Rows  # what the source returned for it
    mentions: Mask | None = None  # (sample,): which captions hold its words


@dataclass(frozen=True, eq=False)
class Corpus:
    """All that the model reads. A picture is a row of `visual`.

    SigLIP is slow, so it embeds only a sample of a long list of results. Queries are matched with that sample, and
    "positions" are indices into it. The fields from `semantic` on are None if SigLIP is off.
    """

    visual: Floats  # (pictures, d): the backbone's embeddings, of unit length
    results: Rows  # the keyword's own results
    sample: Rows  # those of them that queries are matched with
    queries: tuple[TextQuery, ...] = ()
    threshold: float = 0.0  # τ, the cosine from which two pictures match
    semantic: Floats | None = None  # (pictures, e): SigLIP's embeddings, with NaN for a picture that it did not embed
    phrases: Phrases | None = None
    phrase_scores: Floats | None = None  # (sample, phrases)
    caption_terms: Floats | None = None  # (sample, terms): which phrases each caption holds, of unit length
    mean_picture: Floats = field(default_factory=lambda: fitted().mean_picture)  # as in `Weights`
    added: tuple[UserQuery, ...] = ()  # the senses that the user adds
    ruled_out: tuple[UserQuery, ...] = ()  # what the user does not want in any sense

    @property
    def has_entry(self) -> bool:
        """Whether a lexicon says what the keyword can mean."""
        return any(query.entry_rank for query in self.queries)

    @cached_property
    def sample_semantic(self) -> Floats:
        """SigLIP's embeddings of the sampled results. Shape (sample, e)."""
        assert self.semantic is not None
        return self.semantic[self.sample]

    @cached_property
    def neighbour_cosine(self) -> float:
        """The typical cosine of a result with its nearest neighbour, which puts any backbone on one scale."""
        return neighbour_similarity(self.visual[self.sample])

    @cached_property
    def similarities(self) -> Arrays:
        """The ways in which two sampled results can be alike, each of shape (sample, sample).

        "visual" compares the backbone's embeddings and "semantic" SigLIP's. "contrast" compares how each differs from
        the other results. "nouns" compares the things that they show, "kind" the kinds of the keyword that they
        show, and "caption" their captions.
        """
        visual = self.visual[self.sample]
        similarities = {"visual": visual @ visual.T / self.neighbour_cosine}
        if self.phrases is None or self.phrase_scores is None:
            return similarities
        embeddings = {
            "semantic": unit(self.sample_semantic - self.mean_picture),
            "contrast": unit(self.sample_semantic - self.sample_semantic.mean(axis=0)),
            "nouns": _mean_noun_directions(self.phrases, self.phrase_scores),
            "kind": np.sqrt(softmax(self.phrase_scores[:, self.phrases.is_hyponym] / _TEMPERATURE, axis=1)),
            "caption": np.zeros((len(visual), 1)) if self.caption_terms is None else self.caption_terms,
        }
        for name, vectors in embeddings.items():
            similarities[name] = vectors @ vectors.T
        return similarities

    def score_sample(self, texts: Floats) -> Floats:
        """Return the log odds that each sampled result shows each of some embedded texts. Shape (sample, texts)."""
        return self.score_pictures(self.sample_semantic, texts)

    def score_pictures(self, pictures: Floats, texts: Floats) -> Floats:
        """Return the log odds that each embedded picture shows each embedded text. Shape (pictures, texts)."""
        return (pictures - _MEAN_PICTURE_SHARE * self.mean_picture) @ texts.T

    @cached_property
    def text_scores(self) -> Floats:
        """The log odds that each sampled result shows each query, by SigLIP alone. Shape (sample, queries)."""
        scores = np.zeros((len(self.sample), len(self.queries)))
        for column, query in enumerate(self.queries):
            log_prior = -np.log(query.entry_rank or _RANK_OUTSIDE_ENTRY)  # an entry lists its commonest sense first
            scores[:, column] = log_prior
            if query.embeddings is not None:
                scores[:, column] += self.score_sample(query.descriptions).max(axis=1)
        return scores

    @cached_property
    def distributions(self) -> Arrays:
        """For each sampled result, the probability of each "word" and of each "query" that may describe it."""
        if self.phrases is None or self.phrase_scores is None:
            return {}
        log_odds = self.phrase_scores - _MEAN_PICTURE_SHARE * self.phrases.scores(self.mean_picture)
        log_odds[:, : len(self.phrases.own)] += _OWN_PHRASE_PRIOR
        words = softmax(log_odds[:, 1:] / _TEMPERATURE, axis=1)  # the bare keyword tells no senses apart
        likeliest = np.argsort(-words.sum(axis=0))[:_WORDS_IN_DISTRIBUTION]
        has_text = [query.embeddings is not None for query in self.queries]
        queries = np.ones((len(words), 1))
        if any(has_text):
            queries = softmax(self.text_scores[:, has_text], axis=1)
        return {"word": words[:, likeliest], "query": queries}


def _mean_noun_directions(phrases: Phrases, scores: Floats) -> Floats:
    """Return, for each picture, the mean direction of the concrete words that fit it, as seen from the mean noun."""
    frequency = phrases.zipf.copy()
    frequency[: len(phrases.own)] = frequency.max()  # the keyword's own phrases are as likely as the commonest noun
    is_usable = phrases.is_concrete & phrases.differs_from_keyword
    log_odds = np.where(is_usable, scores + _FREQUENCY_PRIOR * frequency, -np.inf)
    # This is the sum of probability × (word - mean noun) / distance, without a centred copy of the nouns.
    factors = softmax(log_odds / _TEMPERATURE, axis=1) / phrases.distances_from_mean
    return unit(phrases.weighted_sum(factors) - factors.sum(axis=1, keepdims=True) * phrases.mean_noun)
