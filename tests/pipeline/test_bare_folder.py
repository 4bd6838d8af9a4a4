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
    assert [set(things) for things in kept.values()] == [{"magnifying glass"}, {"wine glass"}]
    magnifying, wine = result.selection.bags
    assert wine.name == "wine glass" and "magnifying glass" in (magnifying.name, *magnifying.other_names)
    assert min(magnifying.confidence, wine.confidence) > 0.9 and not result.doubts
    unrelated = [*files_showing("palm tree", 4), *files_showing("credit card", 4)]
    assert [each.sense for each in pipeline.classify(result, local_hits(unrelated))[0]] == [None] * 8


def test_two_words_for_one_thing_are_one_sense(scraped):
    _, kept = scraped("glass", {"magnifying glass": 14, "martini glass": 6, "cocktail glass": 6})
    assert [set(things) for things in kept.values()] == [{"magnifying glass"}, {"martini glass", "cocktail glass"}]


def test_a_word_with_one_sense_is_itself(scraped):
    assert scraped("glass", {"magnifying glass": 14})[0].names == ["glass"]


@pytest.mark.parametrize("keyword", ["glass.", '"glass"', "#glass", "zorblax"])
def test_any_spelling_and_an_unknown_word_find_the_same_senses(scraped, keyword):
    _, kept = scraped(keyword, {"magnifying glass": 14, "wine glass": 10})
    assert [set(things) for things in kept.values()] == [{"magnifying glass"}, {"wine glass"}]


def test_a_close_call_says_at_which_alpha_a_small_sense_parts(scraped, pipeline):
    found, _ = scraped("wheel", {"steering wheel": 14, "ferris wheel": 4})
    result = pipeline.run(found.request.but(alpha=min(0.8, round(found.analysis.evidence.tree.rho + 0.06, 2))))
    [sense], [doubt] = result.as_json()["senses"], result.doubts
    assert sense["confidence"] < 0.6 and all(part in doubt for part in sense["parts"])
    parted = pipeline.run(result.request.but(alpha=float(doubt.rpartition("α ")[2].rstrip("."))))
    assert len(parted.senses) == len(sense["parts"]) == 2
    assert {f"Image_{n}.webp" for n in range(15, 19)} <= {member.picture.hit.file for member in parted.senses[1].kept}


def test_two_styles_of_one_thing_are_never_two_sure_senses(scraped, pipeline):
    result, _ = scraped("ball", {"soccer ball": 14})
    assert len(result.senses) == 1 or result.doubts
    assert pipeline.run(result.request.but(alpha=0.75)).names == ["ball"]


def test_a_search_that_is_mostly_junk_says_so(scraped):
    junk = ["palm tree", "credit card", "soccer ball", "ferris wheel", "steering wheel", "paper plane"]
    junk += ["computer mouse", "christmas tree", "golf ball", "crystal ball", "wine bottle", "sim card"]
    result, kept = scraped("glass", {"magnifying glass": 8} | dict.fromkeys(junk, 1))
    assert [set(things) for things in kept.values()] == [{"magnifying glass"}]
    assert result.doubts == ("Most of these results (60%) show no sense of “glass”.",)
