"""Turns the bytes of a text file into text."""

import json
import re
from pathlib import Path

import chardet

from visdis.errors import VisdisError

# What Excel and Notepad save in, around the world. Each further choice makes the guess worse: with the Baltic
# Windows-1257 among them, "naïve" and "pâté" are misread.
_CODE_PAGES = [
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp1258"),
    *("cp874", "cp932", "cp949", "gb18030", "big5"),
]
_WORD = re.compile(rb'[^\s,;"]+')


def decode(data: bytes, path: Path) -> tuple[str, str]:
    """Return the text and its encoding, which is a form of Unicode or else a Windows code page."""
    unicode_form = json.detect_encoding(data)
    try:
        return data.decode(unicode_form), unicode_form
    except UnicodeDecodeError as error:
        # Read in a code page, a damaged Unicode file would have all of its accents garbled.
        if unicode_form != "utf-8" or any(map(_is_mostly_utf8, data.splitlines())):
            line = len(error.object[: error.start + 1].splitlines())
            message = f"Line {line} of {path} has a byte that is not UTF-8. Retype it, or save as UTF-8."
            raise VisdisError(message) from None
    code_page = _guess_code_page(data)
    return data.decode(code_page, errors="replace"), code_page


def _is_mostly_utf8(line: bytes) -> bool:
    """Return whether the line has more valid UTF-8 characters beyond ASCII than invalid bytes."""
    if line.isascii():
        return False
    text = line.decode(errors="replace")
    invalid = text.count("\N{REPLACEMENT CHARACTER}")
    valid = sum(not character.isascii() for character in text) - invalid
    return valid > invalid


def _guess_code_page(data: bytes) -> str:
    """Guess from the words beyond ASCII alone, as a table's file names and English would drown them out."""
    words = (match[0] for match in _WORD.finditer(data))
    evidence = b" ".join(word for word in words if not word.isascii())
    return chardet.detect(evidence, include_encodings=_CODE_PAGES, compat_names=False)["encoding"] or "cp1252"
