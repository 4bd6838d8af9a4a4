import pytest

from visdis.sources.queries.vocabulary import vocabulary


@pytest.fixture(scope="module")
def phrases():
    return {phrase for word_phrases, _ in vocabulary().words.values() for phrase in word_phrases}


def test_no_phrase_is_obscene(phrases):
    listed = {"blow job", "job blow", "gang bang", "golden shower", "doggy style", "handjob", "glory hole"}
    unfit_in_wordnet = {"porn star", "sexual intercourse", "striptease"}
    with_an_explicit_word = {"farm porn", "zoo sex", "naked model"}
    spam = {"hardcore gallery", "webcam amateur", "mature pantyhose"}
    assert phrases.isdisjoint(listed | unfit_in_wordnet | with_an_explicit_word | spam)


def test_no_pair_of_words_from_the_web_describes_a_teenager(phrases):
    assert [phrase for phrase in phrases if {"teen", "teens"} & set(phrase.split()) and "(" not in phrase] == []


def test_harmless_phrases_of_the_same_words_stay(phrases):
    assert {"nose job", "big bang", "meteor shower", "blue tit", "pipe organ", "oral history", "hot dog"} <= phrases


def test_only_a_shipped_phrase_has_a_kind(phrases):
    assert vocabulary().kinds.keys() <= phrases
