"""The lexicon that comes with visdis keeps its rules, and a word is found however it is typed."""

import re
from pathlib import Path

import pytest

from visdis.sources.queries.lexicon import ORIGIN, SHIPPED_FILE, as_candidates, look_up, parse

HEADWORDS_FILE = Path(__file__).parents[3] / "scripts" / "headwords.txt"
TEXT = SHIPPED_FILE.read_text(encoding="utf-8")

SLURS = re.compile(
    r"\b(negro(es)?|nigg\w+|kaffir|squaw|(?<!maine )coon|jap|chink|darkie|gook|kike|spic|wop|paki|wetback|coolie"
    r"|hottentot|redskin|gypsy|gypsies|eskimo|midget|retard(ed)?|spastic|tranny|fag(got)?|dyke|slut|whore|bitch)s?\b"
)


@pytest.fixture(scope="module")
def entries():
    """Parsing refuses a headword that has two entries, and two senses of one name."""
    return parse(TEXT, SHIPPED_FILE.name)


def test_it_has_5000_headwords_in_order_and_all_were_picked_by_the_script(entries):
    assert len(entries) >= 5000
    assert list(entries) == sorted(entries)
    assert entries.keys() <= set(HEADWORDS_FILE.read_text(encoding="utf-8").splitlines())


def test_every_line_is_a_name_and_one_to_four_glosses():
    field = r"[^\s|:]+( [^\s|:]+)*"
    well_formed = re.compile(rf"([a-z]+( [a-z]+)?: |  ){field}( \| {field}){{1,4}}")
    assert [line for line in TEXT.splitlines() if not well_formed.fullmatch(line)] == []


def test_an_entry_has_at_most_nine_senses_with_distinct_names(entries):
    for headword, entry in entries.items():
        assert len(entry) == len({sense.name.lower() for sense in entry}) <= 9, headword


def test_it_holds_no_slur():
    assert [found.group() for found in SLURS.finditer(TEXT.lower())] == []


def test_no_two_word_headword_is_obscene():
    phrases = {line for line in HEADWORDS_FILE.read_text(encoding="utf-8").splitlines() if " " in line}
    assert phrases.isdisjoint({"black cock", "cock sucking", "glory hole", "hand job", "pubic hair"})
    assert {"black hole", "naked eye", "tool kit"} <= phrases


def test_looking_up_gives_what_parsing_the_whole_file_does(entries):
    headwords = list(entries)
    for headword in [*headwords[::100], headwords[-1], "ice cream"]:
        assert look_up(headword) == as_candidates(entries[headword], ORIGIN)


@pytest.mark.parametrize(
    ("typed", "headword"),
    [
        ("CRANE", "crane"),
        ("“crane”.", "crane"),
        ("'crane.'", "crane"),
        (" #crane ", "crane"),
        ("Café", "cafe"),
        ("cranes", "crane"),
        ("geese", "goose"),
        ("Ice-Creams", "ice cream"),
        ("goalies", "goalie"),
        ("glasses", "glasses"),
    ],
)
def test_a_word_is_found_however_it_is_typed(entries, typed, headword):
    assert look_up(typed) == as_candidates(entries[headword], ORIGIN)


@pytest.mark.parametrize("unknown", ["qwzx", "cran", "rane", "crane: crane", "", "#", "鶴", "\ud800"])
def test_an_unknown_word_has_no_senses(unknown):
    assert look_up(unknown) == []


def test_the_users_entry_replaces_only_that_of_its_own_word(tmp_path):
    own = tmp_path / "own.txt"
    own.write_text("glass: glass eel | a small clear fish")
    assert [candidate.query for candidate in look_up("glass", [own])] == ["glass eel"]
    assert look_up("glasses", [own]) == look_up("glasses")
