"""The lexicon of visual senses: for each word, the name and the glosses of every thing that it may show.

An entry is a headword at the margin, a colon and its senses. Each further sense is an indented line:

    pitcher: water pitcher | a jug with a handle and a spout | a glass jug of lemonade
      baseball pitcher | a baseball player throwing from the mound
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from visdis.errors import VisdisError
from visdis.sources.files.grids import read_text
from visdis.sources.queries.english import fold, singular
from visdis.types import Candidate, tidy

ORIGIN = "lexicon"
SHIPPED_FILE = Path(__file__).parents[2] / "lexicon" / "senses.txt"

_QUOTES = "\"'`“”‘’„‚«»‹›「」"  # noqa: RUF001
_FULL_WIDTH_SEPARATORS = str.maketrans("\N{FULLWIDTH COLON}\N{FULLWIDTH VERTICAL LINE}", ":|")
# What would hide in a headword: the byte order marks of joined files, zero-width spaces, and grep's colour codes.
_INVISIBLE = re.compile(r"[\ufeff\u200b]|\x1b\[[\d;]*[mK]")
_LINE_END = re.compile(r"\r\n|\r|\n")
_END_OF_SHIPPED_ENTRY = re.compile(rb"\n(?! )|\Z")


class LexiconSense(NamedTuple):
    name: str
    glosses: tuple[str, ...]  # what a typical picture shows


Entry = list[LexiconSense]  # the likeliest sense first


def look_up(keyword: str, files: Sequence[Path] = ()) -> list[Candidate]:
    """Return the keyword's senses in the order of its entry, or nothing for an unknown word.

    An entry in one of `files` replaces the shipped one, and a later file wins over an earlier one. A plural with no
    entry of its own gets that of its singular.
    """
    own_entries = read_files(files)
    own_without_accents = {fold(headword): entry for headword, entry in own_entries.items()}
    for word in _forms(keyword):
        entry = own_entries.get(word) or own_without_accents.get(fold(word)) or _shipped_entry(fold(word))
        if entry:
            return as_candidates(entry, ORIGIN)
    return []


def as_candidates(entry: Entry, origin: str) -> list[Candidate]:
    """Return an entry's senses as candidates, each counted as one over its rank."""
    return [Candidate(sense.name, 1 / rank, (origin,), sense.glosses) for rank, sense in enumerate(entry, 1)]


def as_headword(keyword: str) -> str:
    """Return the keyword in lower case, without the quotes, tag sign, hyphens or full stop that it was typed with."""
    word = unicodedata.normalize("NFC", keyword).lower().replace("’", "'")
    word = " ".join(re.sub(r"[-_]", " ", word).split())
    return word.lstrip(_QUOTES + "# ").rstrip(_QUOTES + ". ")


def read_files(files: Sequence[Path]) -> dict[str, Entry]:
    """Return the entries of the user's files by headword. A later file's entry replaces an earlier one's."""
    entries: dict[str, Entry] = {}
    for file in files:
        file_entries = parse(read_text(file.expanduser()), str(file))
        if not file_entries:
            raise VisdisError(f'{file} holds no lexicon entry. Write one as "word: name | gloss".')
        entries.update(file_entries)
    return entries


def parse(text: str, file_name: str) -> dict[str, Entry]:
    """Return the entries of a lexicon by headword. Blank lines and lines that start with # are skipped."""
    entries: dict[str, Entry] = {}
    for number, line in enumerate(_LINE_END.split(_INVISIBLE.sub("", text)), 1):
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        try:
            _add_line(entries, line.translate(_FULL_WIDTH_SEPARATORS))
        except VisdisError as error:
            raise VisdisError(f"Line {number} of {file_name}: {error}") from None
    return entries


def _add_line(entries: dict[str, Entry], line: str) -> None:
    """Start an entry with a line at the margin, or add an indented line to the last entry."""
    if not line[0].isspace():
        headword, line = _split_headword(line)
        if headword in entries:
            raise VisdisError(f'"{headword}" already has an entry in this file. Join the two.')
        entries[headword] = []
    if not entries:
        raise VisdisError('An entry starts at the margin, as "word: name | gloss". Remove the indent.')
    entry = next(reversed(entries.values()))
    sense = _parse_sense(line)
    if any(sense.name.casefold() == other.name.casefold() for other in entry):
        raise VisdisError(f'The entry already has a sense named "{sense.name}". Rename one, or join their glosses.')
    entry.append(sense)


def _split_headword(line: str) -> tuple[str, str]:
    """Return the headword of an entry's first line, and the rest of that line."""
    typed, colon, rest = line.partition(":")
    if not colon or "|" in typed or not as_headword(typed):
        raise VisdisError('Start an entry as "word: name | gloss", or indent the line if it is a further sense.')
    return as_headword(tidy(typed)), rest


def _parse_sense(line: str) -> LexiconSense:
    name, *fields = map(tidy, line.split("|"))
    glosses = tuple(field for field in fields if field)
    if not name or not glosses:
        raise VisdisError('A sense needs a name and a gloss, as in "water pitcher | a jug with a handle".')
    if ":" in name:
        raise VisdisError("A name cannot hold a colon. If this line starts an entry, remove its indent.")
    return LexiconSense(name, glosses)


def _forms(keyword: str) -> Iterator[str]:
    """Yield the keyword as a headword, and then its singular, which takes longer to find."""
    word = as_headword(keyword)
    yield word
    start, space, last_word = word.rpartition(" ")
    yield start + space + singular(last_word)
    if word.endswith("ies"):  # `singular` turns a word that it does not know, such as "selfies", into "selfy"
        yield word.removesuffix("s")


def _shipped_entry(headword: str) -> Entry:
    """Return the shipped entry of a headword, or none. Only its own lines are parsed, as all take a second."""
    if not headword:
        return []
    lexicon = b"\n" + SHIPPED_FILE.read_bytes()
    start = lexicon.find(f"\n{headword}:".encode(errors="replace"))
    end = _END_OF_SHIPPED_ENTRY.search(lexicon, start + 1)
    if start < 0 or end is None:
        return []
    return parse(lexicon[start : end.start()].decode(), SHIPPED_FILE.name)[headword]
