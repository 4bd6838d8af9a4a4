"""Names, with the shipped vocabulary. A picture's vector is stood in for by those of words that would describe it."""

import numpy as np
import pytest

from visdis.encoders.siglip import SiglipText
from visdis.model.nouns import fallback_name, may_name, other_media, plain_nouns, ranked_names
from visdis.model.phrases import Kind
from visdis.model.similarity import unit
from visdis.model.weights import fitted
from visdis.sources.queries.vocabulary import phrases_for, shipped_vectors, vocabulary

NOUNS = vocabulary().nouns


def vector(*nouns):
    """About as long, along the words, as a real picture's."""
    vectors = shipped_vectors(SiglipText.key)
    return 0.3 * unit(np.sum([vectors[list(NOUNS).index(noun)] for noun in nouns], axis=0))[None]


def phrases(keyword):
    """With no model, a phrase means what its words do."""

    def encode(texts):
        known = {text: [word for word in text.split() if word in NOUNS] for text in texts}
        return {text: 300 * vector(*words)[0] for text, words in known.items() if words}

    return phrases_for(keyword, {}, (), encode, shipped_vectors(SiglipText.key))


@pytest.mark.parametrize("keyword", ["rock", "wolf", "fox", "star"])
@pytest.mark.parametrize("lure", ["beast", "gorilla", "muscle", "skin"])
def test_people_are_named_by_what_they_do_even_where_another_word_fits_best(keyword, lure):
    known, picture = phrases(keyword), vector(lure, lure, "athlete", "actor", "person", "performer")
    scores = known.scores(picture)
    scores[:, known.texts.index(lure, len(known.own))] = scores.max() + 20
    names = ranked_names(known, scores, np.zeros(0), fitted(), 30)
    names = [name for name in names if name not in (keyword, fallback_name(known))]
    kinds = {vocabulary().kinds.get(name) or NOUNS[name.replace(keyword, "", 1).strip(" ()")][0] for name in names}
    assert len(names) > 20 and kinds <= {Kind.PEOPLE, Kind.ACTIVITY}
    assert plain_nouns(known, picture) == [""]


def test_things_may_be_named_by_any_noun():
    known, picture = phrases("rock"), vector("banana")
    assert may_name(known, known.scores(picture))[known.texts.index("banana")]
    assert plain_nouns(known, picture) == ["banana"]


@pytest.mark.parametrize(
    "word", ["negro", "gypsy", "asian", "jew", "midget", "cripple", "whore", "porn", "elvis", "obama"]
)
def test_no_noun_or_phrase_names_a_race_a_body_or_a_person(word):
    assert word not in NOUNS
    for keyword in ("girl", "man", "player", "dog", "face"):
        assert not any(word in phrase.split() for phrase in vocabulary().words.get(keyword, [[]])[0])


def test_no_phrase_holds_a_slur():
    said = {word for phrases, _ in vocabulary().words.values() for phrase in phrases for word in phrase.split()}
    assert said.isdisjoint({"negro", "nigger", "kaffir", "squaw", "coon", "jap", "chink", "darkie"})


@pytest.mark.parametrize("typed", ["mouse.", '"mouse"', "#mouse", "“mouse”!"])
def test_any_spelling_of_a_keyword_has_the_same_phrases(typed):
    assert phrases(typed).texts == phrases("mouse").texts


def test_a_plural_has_the_phrases_of_its_singular_and_collocations_are_among_them():
    assert "wind turbine" in phrases("winds").texts
    assert "rock band" in phrases("rock").texts


def test_what_no_word_fits_is_called_other():
    known = phrases("rock")
    scores, cliffs = known.scores(vector("banana")), known.scores(vector("cliff"))
    assert ranked_names(known, scores, cliffs, fitted(), 1) == ["rock (banana)"]
    assert ranked_names(known, scores - 100, cliffs, fitted(), 2)[0] == "rock (other)"


def fitting(known, *texts):
    """Five pictures of each text, which no other word fits."""
    scores = np.random.default_rng(0).normal(-10, 1, (5 * len(texts), len(known.texts)))
    scores[np.arange(len(scores)), np.repeat([known.texts.index(text) for text in texts], 5)] = 15
    return scores


def test_what_only_the_keyword_fits_is_the_plain_keyword():
    known = phrases("tree")
    assert ranked_names(known, fitting(known, "tree"), fitting(known, "family tree"), fitted(), 1) == ["tree"]


def test_one_kind_does_not_name_a_mixture_of_kinds():
    known, kinds = phrases("tree"), ("apple tree", "oak tree", "pine tree")
    trees, charts = fitting(known, *kinds), fitting(known, "family tree")
    columns = [known.texts.index(kind) for kind in kinds]
    trees[:, columns] = trees[:, columns].clip(min=9)
    [name] = ranked_names(known, trees, charts, fitted(), 1)
    assert sorted(name.removeprefix("tree (").removesuffix(")").split(", ")) == ["apple", "oak", "pine"]
    assert ranked_names(known, trees[:5], charts, fitted(), 1) == ["apple tree"]


def test_a_product_on_a_white_ground_is_a_photo_though_it_is_like_an_icon():
    pictures = np.concatenate([vector("icon", "icon", "product", "product"), vector("icon"), vector("dog")])
    assert other_media(phrases("mouse"), pictures) == ["", "an icon", ""]
