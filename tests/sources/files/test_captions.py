import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from visdis.sources.files.captions import Captioned
from visdis.types import Hit


def collection(titles):
    return Captioned("test", [Hit(str(n), f"/{n}", title) for n, title in enumerate(titles)])


def found(source, query):
    return [int(hit.file) for hit in source.search("", query).hits]


@pytest.mark.parametrize(
    ("query", "pictures"),
    [("surf board", {0, 1}), ("Surfboard", {0, 1}), ("boards", {0, 1, 3, 4}), ("cafe", {5}), ("?", set())],
)
def test_search_sees_through_spelling_but_not_punctuation(query, pictures):
    titles = ["two surfboards", "a Surf-Board", "all aboard", "in the surf. Board", "surf\nboard", "Cafés, bars"]
    assert set(found(collection(titles), query)) == pictures


def test_more_matching_captions_rank_higher():
    assert found(collection(["a dog\na cat", "a cat", "a dog\ndogs\na cat", "a dog"]), "dog") == [2, 3, 0]


def test_pages_hold_every_picture_once():
    source = collection(["a dog"] * 600)
    first = source.search("dog", "dog")
    second = source.search("dog", "dog", first.cursor)
    assert (len(first.hits), len(set(first.hits + second.hits)), second.cursor) == (500, 600, None)


def test_candidates_come_from_all_captions():
    (words,) = collection(["a hot dog", "hot dogs", "a guide dog"]).query_sources()
    assert [(c.query, c.count) for c in words.candidates("dog", [])] == [("hot dog", 2), ("guide dog", 1)]


phrases = st.lists(st.sampled_from(["red", "dog", "tree", "on"]), min_size=1, max_size=4).map(" ".join)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(phrases, max_size=8), phrases)
def test_the_index_agrees_with_a_scan(titles, query):
    first, *rest = query.split()
    orders = query, " ".join([*rest, first])
    expected = [n for n, title in enumerate(titles) if any(order in title for order in orders)]
    assert sorted(found(collection(titles), query)) == expected


def test_the_other_word_order_comes_last_and_is_no_candidate_of_its_own():
    source = collection(["tree palm", "palm tree", "tree view", "big tree"])
    assert found(source, "palm tree") == [1, 0]
    assert {c.query for c in source.query_sources()[0].candidates("tree", [])} == {"palm tree", "tree view"}
