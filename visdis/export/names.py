"""Folder names for senses, which come from the web and from users."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from itertools import chain, count

_LONGEST = 60  # bytes, which leaves room within Windows' 260 characters a path
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)", re.IGNORECASE)
# Hugging Face takes a folder called "train station" for the train split, but not one called "Train station".
_SPLIT_WORD = re.compile(
    r"(?<![^-_ 0-9])(train|training|validation|valid|dev|val|test|testing|eval|evaluation)(?![^-_ 0-9])"
)


def folder_names(senses: Iterable[tuple[str, str]]) -> dict[tuple[str, str], str]:
    """For each (keyword, sense), a name that Windows, macOS and Linux all allow and tell from the others."""
    senses = sorted(set(senses))
    keywords_with = Counter(name for _, name in {(keyword, _folded(safe_name(sense))) for keyword, sense in senses})
    names: dict[tuple[str, str], str] = {}
    taken: set[str] = set()
    for keyword, sense in senses:
        stem = safe_name(sense)
        if keywords_with[_folded(stem)] > 1:
            stem = safe_name(f"{sense} ({keyword})")
        name = next(name for name in chain([stem], (f"{stem} {n}" for n in count(2))) if _folded(name) not in taken)
        taken.add(_folded(name))
        names[keyword, sense] = name
    return names


def safe_name(text: str) -> str:
    """Letters and digits of any script, with single spaces and a few harmless marks."""
    plain = "".join(c if _allowed(c) else " " for c in unicodedata.normalize("NFKC", text))
    short = " ".join(plain.split()).lstrip("-_+ ").encode()[:_LONGEST].decode(errors="ignore").strip()
    name = _SPLIT_WORD.sub(lambda word: word[0].capitalize(), short or "sense")
    return f"{name}_" if _DEVICE.fullmatch(name) else name


def _allowed(character: str) -> bool:
    return unicodedata.category(character)[0] in "LMN" or character in "-_()'&+,"


def _folded(name: str) -> str:
    """Equal for names that some file system takes for one."""
    return unicodedata.normalize("NFKD", name).upper().casefold()
