import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from visdis.sources.queries.mining import canonical, distinctive_word, mine
from visdis.types import Candidate


@pytest.mark.parametrize(
    "variants",
    [
        ["surf board", "Surfboards", "surf-board", " SURF  boards"],
        ["café", "Cafes", "cafe\u0301"],
        ["wine glass", "wineglasses", "wine glasses"],
        ["field mouse", "field mice", "fieldmice"],
        ["smoothie", "smoothies"],
        ["cat's eye", "cat’s eyes"],
    ],
)
def test_variants_share_a_key(variants):
    assert len({canonical(variant) for variant in variants}) == 1


def test_different_words_do_not():
    assert len({canonical(word) for word in ["bass", "base", "bus", "bat", "bath", "bass guitar"]}) == 6


@pytest.mark.parametrize(
    ("keyword", "text", "queries"),
    [
        ("bear", "A polar bear cub on the ice", {"polar bear", "bear cub"}),
        ("glass", "with a magnifying glass", {"magnifying glass"}),
        ("board", "a wooden cutting board", {"cutting board"}),
        ("board", "All aboard the skateboard, boarding", {"skateboard"}),
        ("board", "board games\nfun", {"board games"}),
        ("bat", "combat with a wombat, batting", set()),
        ("dog", "a dog sitting; two dogs play; the dog stands by; 3 dogs", set()),
        ("dog", "a man's dog. House", set()),
        ("bike", "a man riding bikes, people ride bikes, a woman holding bikes", set()),
        ("truck", "the fire truck", {"fire truck"}),
        ("Hot Dog", "a chili hotdog, hot dog buns", {"chili hotdog", "hot dog buns"}),
        ("cafe", "An Internet Café", {"internet café"}),
    ],
)
def test_neighbours(keyword, text, queries):
    assert {candidate.query for candidate in mine(keyword, [text], "test")} == queries


def test_variants_fold_and_each_text_counts_once():
    texts = ["a surfboard\nthe surfboard", "two surf boards", "a surf-board", "a chess board"]
    assert mine("board", texts, "tags") == [
        Candidate("surfboard", 3, ("tags",)),
        Candidate("chess board", 1, ("tags",)),
    ]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.lists(st.sampled_from(["a", "hot", "dog", "Dogs", "runs", "bull", ","]) | st.text(max_size=3))))
def test_order_of_texts_does_not_matter(word_lists):
    texts = [" ".join(words) for words in word_lists]
    found = mine("dog", texts, "test")
    assert found == mine("dog", reversed(texts), "test")
    assert all("dog" in canonical(candidate.query) and candidate.count <= len(texts) for candidate in found)


def test_distinctive_word():
    pedalled = ["a man riding a bicycle", "a man riding by two bicycles", "a bike and a man"]
    driven = ["a man on a motorcycle", "a man and his bike"]
    assert distinctive_word(pedalled, driven) == "bicycle"
    assert distinctive_word(pedalled, pedalled) is None
    assert distinctive_word([], driven) is None
