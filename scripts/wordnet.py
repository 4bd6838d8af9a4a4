"""Reads the nouns of WordNet 3.0, as Debian's wordnet-base and wordnet-sense-index install them."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cache
from pathlib import Path


@dataclass(frozen=True, eq=False)
class Synset:
    file: int  # the broad class: 5 is animals, 18 people
    words: list[str]
    parents: list[str]
    marked: bool  # as slang or a trade name, or as one thing's proper name
    usages: list[str]  # of the synset or of any of its words, such as "obscenity"


class WordNet:
    """A synset is known by its offset."""

    def __init__(self, folder: Path) -> None:
        self.synsets = {line[:8]: _synset(line) for line in _lines(folder / "data.noun")}
        entries = map(str.split, _lines(folder / "index.noun"))
        self.senses = {entry[0].replace("_", " "): entry[-int(entry[2]) :] for entry in entries}
        self._tagged: defaultdict[str, Counter[str]] = defaultdict(Counter)  # in SemCor, by part of speech
        for key, _, _, count in map(str.split, _lines(folder / "index.sense")):
            self._tagged[key.partition("%")[0]][key.partition("%")[2][0]] += int(count)

    @cache  # noqa: B019 (there is one WordNet)
    def above(self, offset: str) -> frozenset[str]:
        """The synset and its ancestors."""
        return frozenset([offset]).union(*map(self.above, self.synsets[offset].parents))

    def named(self, *names: str) -> set[str]:
        """The synsets of names such as "music" and "show.3", which is that word's third sense."""
        parts = (name.partition(".") for name in names)
        return {self.senses[word][int(number or 1) - 1] for word, _, number in parts}

    def is_mostly_a_noun(self, word: str) -> bool:
        """Words of three letters are abbreviations unless the corpus shows otherwise."""
        uses = self._tagged[word]
        return 3 * uses["1"] >= uses.total() and (len(word) > 3 or (len(word) == 3 and uses["1"] > 0))


def _synset(line: str) -> Synset:
    _, file, _, count, *rest = line.partition(" | ")[0].split()
    words, pointers = rest[: 2 * int(count, 16) : 2], rest[2 * int(count, 16) + 1 :]
    links = list(zip(pointers[::4], pointers[1::4], pointers[3::4], strict=True))
    return Synset(
        int(file),
        [word.replace("_", " ") for word in words],
        parents=[target for kind, target, _ in links if kind == "@"],
        marked=any(kind == "@i" or (kind, ends) == (";u", "0000") for kind, _, ends in links),
        usages=[target for kind, target, _ in links if kind == ";u"],
    )


def _lines(file: Path) -> list[str]:
    return [line for line in file.read_text(encoding="ascii").splitlines() if not line.startswith(" ")]
