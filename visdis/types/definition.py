"""What the user says that they mean, or do not mean: `--add` and `--not`."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import PurePosixPath, PureWindowsPath


@dataclass(frozen=True)
class Definition:
    name: str
    words: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()  # of example pictures, or folders of them


def split(text: str) -> tuple[str, str]:
    """The name, which may be empty, and the words or the path of WORDS, NAME=WORDS or NAME=PATH."""
    name, _, value = text.partition("=") if "=" in text and not is_path(text) else ("", "", text)
    return name.strip(), value.strip()


def is_path(value: str) -> bool:
    """In a request every path is absolute, so that no file in the working folder can change what words mean."""
    return PurePosixPath(value).is_absolute() or PureWindowsPath(value).is_absolute()


def with_values(texts: Iterable[str], change: Callable[[str], str]) -> tuple[str, ...]:
    return tuple(f"{name}={change(value)}" if name else change(value) for name, value in map(split, texts))


def definitions(texts: Iterable[str]) -> list[Definition]:
    """Texts of one name make one definition."""
    found: dict[str, Definition] = {}
    for name, value in map(split, texts):
        name = name or (PureWindowsPath(value).stem if is_path(value) else value)
        old = found.get(name.casefold(), Definition(name))
        words, paths = ((), (value,)) if is_path(value) else ((value,), ())
        found[name.casefold()] = Definition(old.name, old.words + words, old.paths + paths)
    return list(found.values())
