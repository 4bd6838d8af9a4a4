"""Folders of the sample's pictures with no text, as a scraper saves them, through the real models."""

import shutil
from collections import Counter
from dataclasses import replace

import pytest

from tests.icons import files_showing
from tests.marks import slow_but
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
    assert (magnifying.name, wine.name) == ("magnifying glass", "drinking glass") and "wine glass" in wine.other_names
    assert min(magnifying.confidence, wine.confidence) > 0.9 and not result.doubts
    unrelated = [*files_showing("palm tree", 4), *files_showing("credit card", 4)]
    assert [each.sense for each in pipeline.classify(result, local_hits(unrelated))[0]] == [None] * 8


@pytest.mark.slow
def test_two_words_for_one_thing_are_one_sense(scraped):
    _, kept = scraped("glass", {"magnifying glass": 14, "martini glass": 6, "cocktail glass": 6})
    assert [set(things) for things in kept.values()] == [{"magnifying glass"}, {"martini glass", "cocktail glass"}]


def test_the_only_sense_in_the_results_says_which_it_is(scraped):
    result, _ = scraped("glass", {"magnifying glass": 14})
    assert result.names == ["magnifying glass"] and "drinking glass" in result.selection.absent


@pytest.mark.parametrize("keyword", ["glass.", '"glass"', "#glass", "zorblax"])
def test_any_spelling_and_an_unknown_word_find_the_same_senses(scraped, keyword):
    _, kept = scraped(keyword, {"magnifying glass": 14, "wine glass": 10})
    assert [set(things) for things in kept.values()] == [{"magnifying glass"}, {"wine glass"}]


@pytest.mark.slow
def test_two_styles_of_one_thing_are_never_two_sure_senses(scraped, pipeline):
    result, _ = scraped("ball", {"soccer ball": 14})
    assert len(result.senses) == 1 or result.doubts
    assert len(pipeline.run(result.request.but(alpha=0.75)).senses) == 1


@pytest.mark.slow
def test_a_search_that_is_mostly_junk_says_so(scraped):
    junk = ["palm tree", "credit card", "soccer ball", "ferris wheel", "steering wheel", "paper plane"]
    junk += ["computer mouse", "christmas tree", "golf ball", "crystal ball", "wine bottle", "sim card"]
    result, kept = scraped("glass", {"magnifying glass": 8} | dict.fromkeys(junk, 1))
    assert [set(things) for things in kept.values()] == [{"magnifying glass"}]
    assert result.doubts == ("Most of these results (60%) show no sense of “glass”.",)


@pytest.mark.parametrize("keyword", slow_but("giraffe", ["giraffe", "tractor"]))
def test_pictures_of_something_else_have_no_sense(scraped, keyword):
    result, _ = scraped(keyword, {"magnifying glass": 14, "wine glass": 10})
    report = result.as_json()
    assert report["senses"] == report["results"] == []
    assert report["explanation"].startswith(f"The source has no usable picture for “{keyword}”")


def test_two_pictures_are_too_few_to_tell(scraped):
    result, _ = scraped("glass", {"wine glass": 2})
    assert not result.senses and "too few pictures to tell" in result.selection.explanation


def test_seven_pictures_each_of_two_things_are_two_senses(scraped):
    _, kept = scraped("glass", {"magnifying glass": 7, "wine glass": 7})
    assert sorted(map(sorted, kept.values())) == [["magnifying glass"], ["wine glass"]]


def test_the_groups_of_an_unknown_word_do_not_pass_for_its_meanings(scraped):
    result, _ = scraped("zorblax", {"magnifying glass": 14, "wine glass": 10})
    assert [name.partition(": ")[0] for name in result.names] == ["group", "group"]
    assert result.selection.explanation.startswith("No lexicon knows “zorblax”")


def test_the_users_lexicon_names_the_senses_and_says_which_are_absent(scraped, pipeline, tmp_path_factory):
    found, _ = scraped("zorblax", {"magnifying glass": 14, "wine glass": 10})
    lexicon = tmp_path_factory.mktemp("lexicon") / "words.txt"
    lexicon.write_text("zorblax: giraffe | a tall animal\n wine glass | a stemmed glass\n magnifying glass | a lens\n")
    result = open_pipeline(pipeline.store.folder, lexicon_files=(lexicon,)).run(found.request)
    assert result.names == ["magnifying glass", "wine glass"] and result.as_json()["absent"] == ["giraffe"]


@pytest.mark.slow
def test_senses_added_by_words_keep_most_of_their_pictures_in_a_folder_of_many_things(scraped, pipeline):
    things = {"wine glass": 6, "martini glass": 6, "magnifying glass": 8, "palm tree": 8, "credit card": 8}
    found, _ = scraped("glass", things | {"soccer ball": 6, "ferris wheel": 6})
    result = pipeline.run(replace(found.request, add=("wine glass", "martini glass")))
    kept = {sense.name: {member.picture.hit.file for member in sense.kept} for sense in result.senses}
    for name, numbers in (("wine glass", range(1, 7)), ("martini glass", range(7, 13))):
        own = {f"Image_{number}.webp" for number in numbers}
        assert len(kept[name] & own) >= 4 and len(kept[name] - own) <= 1
