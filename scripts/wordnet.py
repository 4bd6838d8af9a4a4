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
    """WordNet's nouns. A synset is identified by its offset in the data file."""

    def __init__(self, folder: Path) -> None:
        self.synsets = {line[:8]: _synset(line) for line in _lines(folder / "data.noun")}
        entries = map(str.split, _lines(folder / "index.noun"))
        self.senses = {entry[0].replace("_", " "): entry[-int(entry[2]) :] for entry in entries}
        self._tagged: defaultdict[str, Counter[str]] = defaultdict(Counter)  # in SemCor, by part of speech
        for key, _, _, count in map(str.split, _lines(folder / "index.sense")):
            word, _, sense_code = key.partition("%")
            part_of_speech = sense_code[0]
            self._tagged[word][part_of_speech] += int(count)

    @cache  # noqa: B019 (there is one WordNet)
    def above(self, offset: str) -> frozenset[str]:
        """Return the synset and its ancestors."""
        return frozenset([offset]).union(*map(self.above, self.synsets[offset].parents))

    def named(self, *names: str) -> set[str]:
        """Return the synsets of names such as "music" and "show.3", which is that word's third sense."""
        parts = (name.partition(".") for name in names)
        return {self.senses[word][int(number or 1) - 1] for word, _, number in parts}

    def is_mostly_a_noun(self, word: str) -> bool:
        """Return whether a third of the word's uses are as a noun. Short words may be abbreviations, and need proof."""
        uses = self._tagged[word]
        as_noun = uses["1"]
        is_a_word = len(word) > 3 or (len(word) == 3 and as_noun > 0)
        return is_a_word and 3 * as_noun >= uses.total()


def _synset(line: str) -> Synset:
    _, file, _, count, *rest = line.partition(" | ")[0].split()
    word_fields = 2 * int(count, 16)  # each word is followed by its id
    words = [word.replace("_", " ") for word in rest[:word_fields:2]]
    pointers = rest[word_fields + 1 :]
    parents, usages = [], []
    marked = False
    for symbol, target, word_numbers in zip(pointers[::4], pointers[1::4], pointers[3::4], strict=True):
        if symbol == "@":  # a hypernym
            parents.append(target)
        elif symbol == "@i":  # an instance's hypernym
            marked = True
        elif symbol == ";u":  # a usage domain
            usages.append(target)
            marked |= word_numbers == "0000"  # it applies to the whole synset
    return Synset(int(file), words, parents, marked, usages)


def _lines(file: Path) -> list[str]:
    return [line for line in file.read_text(encoding="ascii").splitlines() if not line.startswith(" ")]
