"""What the user says that they mean, or do not mean: `--add` and `--not`."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import PurePosixPath, PureWindowsPath


@dataclass(frozen=True)
class Definition:
    """A sense that the user adds, or a thing that they rule out."""

    name: str
    words: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()  # of example pictures, or folders of them


def split(text: str) -> tuple[str, str]:
    """Split WORDS, NAME=WORDS or NAME=PATH into the name, which may be empty, and the words or the path."""
    if "=" not in text or is_path(text):
        return "", text.strip()
    name, _, value = text.partition("=")
    return name.strip(), value.strip()


def is_path(value: str) -> bool:
    """Return whether a value is a path. A request's are absolute, so no file in the working folder passes for words."""
    return PurePosixPath(value).is_absolute() or PureWindowsPath(value).is_absolute()


def with_values(texts: Iterable[str], change: Callable[[str], str]) -> tuple[str, ...]:
    """Return the texts with their words or paths changed, and their names as they are."""
    changed = []
    for text in texts:
        name, value = split(text)
        changed.append(f"{name}={change(value)}" if name else change(value))
    return tuple(changed)


def definitions(texts: Iterable[str]) -> list[Definition]:
    """Return the definitions that some texts make. Texts of one name make one."""
    by_name: dict[str, Definition] = {}
    for name, value in map(split, texts):
        if not name:
            name = PureWindowsPath(value).stem if is_path(value) else value
        definition = by_name.get(name.casefold(), Definition(name))
        if is_path(value):
            by_name[name.casefold()] = replace(definition, paths=(*definition.paths, value))
        else:
            by_name[name.casefold()] = replace(definition, words=(*definition.words, value))
    return list(by_name.values())
