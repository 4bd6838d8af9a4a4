"""Makes safe folder names for senses, whose names come from the web and from users."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable

Label = tuple[str, str]  # a keyword and one of its senses, which together name a class of the data set

_MAX_NAME_BYTES = 60  # leaves room within Windows' limit of 260 characters for a path
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)", re.IGNORECASE)
# Hugging Face takes a folder called "train station" for the train split, but not one called "Train station".
_SPLIT_WORD = re.compile(
    r"(?<![^-_ 0-9])(train|training|validation|valid|dev|val|test|testing|eval|evaluation)(?![^-_ 0-9])"
)


def folder_names(labels: Iterable[Label]) -> dict[Label, str]:
    """Return a folder name for each label, which Windows, macOS and Linux all allow and tell from the others."""
    labels = sorted(set(labels))
    keywords_by_name = defaultdict(set)
    for keyword, sense in labels:
        keywords_by_name[_comparable(safe_name(sense))].add(keyword)

    names = {}
    taken: set[str] = set()
    for keyword, sense in labels:
        stem = safe_name(sense)
        if len(keywords_by_name[_comparable(stem)]) > 1:
            stem = safe_name(f"{sense} ({keyword})")
        name = _first_free_name(stem, taken)
        taken.add(_comparable(name))
        names[keyword, sense] = name
    return names


def safe_name(text: str) -> str:
    """Return the text as a file name: letters and digits of any script, single spaces and a few harmless marks."""
    normalised = unicodedata.normalize("NFKC", text)
    characters = [character if _is_allowed(character) else " " for character in normalised]
    words = "".join(characters).split()
    name = " ".join(words).lstrip("-_+ ")
    name = name.encode()[:_MAX_NAME_BYTES].decode(errors="ignore").strip()
    name = _SPLIT_WORD.sub(lambda match: match[0].capitalize(), name or "sense")
    if _WINDOWS_DEVICE.fullmatch(name):
        return f"{name}_"
    return name


def _first_free_name(stem: str, taken: set[str]) -> str:
    name = stem
    number = 1
    while _comparable(name) in taken:
        number += 1
        name = f"{stem} {number}"
    return name


def _is_allowed(character: str) -> bool:
    is_letter_mark_or_number = unicodedata.category(character)[0] in "LMN"
    return is_letter_mark_or_number or character in "-_()'&+,"


def _comparable(name: str) -> str:
    """Return a form that is equal for any two names that some file system treats as the same."""
    return unicodedata.normalize("NFKD", name).upper().casefold()
