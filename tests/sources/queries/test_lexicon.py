"""The lexicon's format, looking a word up, and the user's own files."""

import pytest

from visdis.errors import VisdisError
from visdis.sources.queries.lexicon import look_up
from visdis.types import Candidate

OWN = """\
zorb: zorb ball | a person inside a clear inflated ball | a ball rolling downhill
  Zorb (café) | a small café with a striped awning
crane: paper crane | a bird folded from paper
"""


@pytest.fixture
def saved(tmp_path):
    def save(content, name="own.txt"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return save


def names(keyword, *files):
    return [candidate.query for candidate in look_up(keyword, files)]


def test_an_entry_gives_its_senses_in_order(saved):
    assert look_up("zorb", [saved(OWN)]) == [
        Candidate("zorb ball", 1, ("lexicon",), ("a person inside a clear inflated ball", "a ball rolling downhill")),
        Candidate("Zorb (café)", 0.5, ("lexicon",), ("a small café with a striped awning",)),
    ]


def test_a_later_file_replaces_an_entry(saved):
    later = saved("crane: crane fly | an insect with long thin legs", "later.txt")
    assert names("crane", saved(OWN)) == ["paper crane"]
    assert names("crane", saved(OWN), later) == ["crane fly"]
    assert names("zorb", saved(OWN), later) == ["zorb ball", "Zorb (café)"]


def test_accents_tell_the_users_headwords_apart_but_are_not_needed(saved):
    french = saved("pêche: pêche (fruit) | a peach\npéché: péché | a serpent and an apple\nÉclair: éclair | a pastry")
    assert [names(word, french) for word in ("Pêche", "péché", "eclair")] == [["pêche (fruit)"], ["péché"], ["éclair"]]


@pytest.mark.parametrize(
    "content",
    [
        OWN.replace("\n", "\r\n").encode("utf-8-sig"),
        OWN.replace("\n", "\r").encode("windows-1252"),
        OWN.encode("utf-16"),
        "# my words\n\n" + OWN.replace("\n  ", "\n\n\t").replace("\n", " \n"),
        OWN.replace(" ", "\N{NO-BREAK SPACE}").replace("é", "e\N{COMBINING ACUTE ACCENT}"),
        OWN.replace(": ", "\N{FULLWIDTH COLON}").replace(" | ", "\N{FULLWIDTH VERTICAL LINE}"),
        "# joined to another file\n\ufeff" + OWN.replace("zorb:", "\x1b[01;31m\x1b[Kzorb\x1b[m\x1b[K:"),
        OWN.replace("zorb:", "Zorb :").replace("awning", "awning |").rstrip(),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(saved, content):
    assert look_up("zorb", [saved(content)]) == look_up("zorb", [saved(OWN, "clean.txt")])


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("crane fly | an insect", "indent the line"),
        ("crane fly | an insect: long legs", "indent the line"),
        (": crane fly | an insect", "Start an entry"),
        ("  crane fly, an insect", "needs a name and a gloss"),
        ("  | an insect", "needs a name and a gloss"),
        ("bat:", "needs a name and a gloss"),
        ("  bat: fruit bat | a flying mammal", "remove its indent"),
        ("  Paper crane | origami", "already has a sense"),
        ("Zorb: zorb | a ball", "already has an entry"),
        ("  crane fly | " + "long " * 50, "200 characters"),
    ],
)
def test_a_faulty_line_is_named(saved, line, message):
    with pytest.raises(VisdisError, match=rf"Line 4 of .*own\.txt: .*{message}"):
        look_up("zorb", [saved(OWN + line)])


@pytest.mark.parametrize(("content", "message"), [("# to do\n", "no lexicon entry"), (" " + OWN, "Line 1 .* margin")])
def test_a_file_must_start_with_an_entry(saved, content, message):
    with pytest.raises(VisdisError, match=message):
        look_up("zorb", [saved(content)])


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(VisdisError, match=r"no file .*absent\.txt"):
        look_up("zorb", [tmp_path / "absent.txt"])
