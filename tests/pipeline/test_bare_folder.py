"""Folders of the sample's pictures with no text, as a scraper saves them, through the real models."""

import shutil
from collections import Counter

import pytest

from tests.icons import files_showing
from tests.pipeline.results import run
from visdis.pipeline.workspace import local_hits, open_pipeline


@pytest.fixture(scope="module")
def pipeline(tmp_path_factory):
    return open_pipeline(tmp_path_factory.mktemp("bare"))


@pytest.fixture
def scraped(pipeline, tmp_path):
    """Runs a keyword on so many pictures of each thing. Gives the result, and by sense what it keeps of each."""

    def run_on(keyword, things):
        truth = {}
        for thing, count in things.items():
            for file in files_showing(thing, count):
                truth[shutil.copy(file, tmp_path / f"Image_{len(truth) + 1}.webp").name] = thing
        result = run(pipeline, tmp_path, keyword)
        return result, {s.name: Counter(truth[m.picture.hit.file] for m in s.kept) for s in result.senses}

    return run_on


def test_senses_are_named_and_unrelated_icons_get_none(scraped, pipeline):
    result, kept = scraped("glass", {"magnifying glass": 14, "wine glass": 10})
    assert {name: set(things) for name, things in kept.items()} == {
        "magnifying glass": {"magnifying glass"},
        "wineglass": {"wine glass"},
    }
    unrelated = [*files_showing("palm tree", 4), *files_showing("credit card", 4)]
    assert [each.sense for each in pipeline.classify(result, local_hits(unrelated))[0]] == [None] * 8


def test_two_words_for_one_thing_are_one_sense(scraped):
    _, kept = scraped("glass", {"magnifying glass": 14, "martini glass": 6, "cocktail glass": 6})
    assert list(kept) == ["magnifying glass", "glass (martini)"]
    assert set(kept["glass (martini)"]) == {"martini glass", "cocktail glass"}


def test_a_small_sense_is_found(scraped):
    _, kept = scraped("wheel", {"steering wheel": 14, "ferris wheel": 4})
    assert list(kept.values()) == [{"steering wheel": 14}, {"ferris wheel": 4}]


def test_the_looks_of_one_thing_are_one_sense(scraped):
    result, _ = scraped("ball", {"soccer ball": 14})
    assert result.names == ["soccer ball"]
    assert len(result.selection.bags[0].looks) == 2
