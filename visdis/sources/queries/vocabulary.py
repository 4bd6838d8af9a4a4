"""The phrases that pictures are compared with: common nouns, and what WordNet knows of the keyword."""

import gzip
import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import chain
from pathlib import Path

import numpy as np
from safetensors import safe_open

from visdis.method.arrays import Floats, Rows
from visdis.method.meaning import Phrases
from visdis.sources.queries.english import lemmas, singular
from visdis.sources.queries.mining import COLOURS, canonical

FOLDER = Path(__file__).parents[2] / "vocabulary"
_MOST_COMPOUNDS = 80  # each costs a tenth of a second, once; few words have more
_MEDIA = ("cartoon", "logo", "symbol")
_SETTINGS = ("way", "structure", "facility", "geological formation", "body of water")  # where things are
PERSON = "person"
_LEVELS_UP = 3  # from a sense to the categories that still describe it: jaguar, big cat, feline, carnivore


@dataclass(frozen=True, eq=False)
class Lexicon:
    """WordNet's visible things. A synset is a number."""

    words: list[list[str]]  # by synset
    parents: list[list[int]]
    bred: list[bool]  # whether its kinds are breeds
    senses: dict[str, list[int]]  # by word
    nouns: dict[str, int]  # the common ones, each with its first sense
    categories: list[str]  # the everyday ones that have kinds of their own

    @cache  # noqa: B019 (there is one lexicon)
    def above(self, synset: int, levels: int | None = None) -> list[int]:
        """The synset and its ancestors, the nearest first."""
        further = (self.above(parent, levels and levels - 1) for parent in self.parents[synset] if levels != 0)
        return list(dict.fromkeys(chain([synset], *further)))

    def is_breed(self, word: str) -> bool:
        return any(self.bred[above] for above in self.above(self.senses[word][0])[1:])

    def nouns_below(self, words: Iterable[str]) -> list[str]:
        roots = {self.senses[word][0] for word in words}
        return [noun for noun, first in self.nouns.items() if roots.intersection(self.above(first))]

    def describing(self, sense: int, word: str) -> list[str]:
        """The common nouns for one of a word's senses and its nearest categories, if they cover none of the others."""
        shared = {above for other in self.senses[word] if other != sense for above in self.above(other)[1:]}
        own = (above for above in self.above(sense, _LEVELS_UP) if above == sense or above not in shared)
        return [noun for above in own for noun in self.words[above] if noun in self.nouns and noun != word]

    def is_kind_of(self, noun: str, word: str) -> bool:
        """As a cougar is a cat, or as a tuba is also called a bass horn."""
        own = set(self.senses.get(word, ()))
        senses = self.senses[noun][:2]
        return any(
            own.intersection(self.above(s)) or any(word in name.split() for name in self.words[s]) for s in senses
        )

    def compounds(self, keyword: str) -> list[str]:
        """The things whose name ends in the keyword, those with a common first part first: "steering wheel"."""
        starts = {word: word.removesuffix(keyword).strip(" -") for word in self.senses if word.endswith(keyword)}
        found = {
            canonical(word): word
            for word, start in starts.items()
            if len(start) > 2 and " " not in start and lemmas(start)
        }
        ranked = sorted(
            found.values(),
            key=lambda w: (starts[w] not in self.nouns, -len(self.words[self.senses[w][0]])),
        )
        return [word for word in ranked if not self.is_breed(word)][:_MOST_COMPOUNDS]


@cache
def lexicon() -> Lexicon:
    data = json.loads(gzip.decompress((FOLDER / "wordnet.json.gz").read_bytes()))
    words, parents, bred = map(list, zip(*data["synsets"], strict=True))
    senses = defaultdict(list, {noun: [synset] for noun, synset in data["nouns"].items()})
    for synset, names in enumerate(words):
        for word in names:
            senses[word] += [] if synset in senses[word] else [synset]
    return Lexicon(words, parents, bred, dict(senses), data["nouns"], data["categories"])


@cache
def shipped_vectors(encoder: str) -> dict[str, Floats]:
    """The common nouns' vectors, if they were made by the text encoder with this key."""
    with safe_open(FOLDER / "nouns.safetensors", "numpy") as file:
        vectors = file.get_tensor("vectors") * file.get_tensor("steps")
        return dict(zip(lexicon().nouns, vectors, strict=True)) if file.metadata()["encoder"] == encoder else {}


@lru_cache(maxsize=64)
def phrases_for(keyword: str) -> Phrases:
    """All that the results of a keyword are compared with."""
    known = lexicon()
    word = keyword if keyword in known.senses else " ".join(map(singular, keyword.split()))
    own, compounds = known.senses.get(word, []), known.compounds(word)
    described = [known.describing(sense, word) for sense in own]
    # A sense spelled out: WordNet's "drinking glass", or else the keyword with its category, as in "orange color".
    spelled = [
        [name for name in known.words[sense] if word in name.split() and name != word][:1]
        or [f"{word} {w}" for w in words[:1]]
        for sense, words in zip(own, described, strict=True)
    ]
    kinds = [noun for noun in known.nouns if known.is_kind_of(noun, word)]
    colours = [f"{colour} {keyword}" for colour in COLOURS.split() if colour != "gray"]
    texts = tuple(dict.fromkeys(chain([keyword], known.nouns, compounds, colours, [PERSON], *spelled)))
    place = {text: at for at, text in enumerate(texts)}

    def places(words: Iterable[str]) -> Rows:
        return np.array([place[text] for text in dict.fromkeys(words)], dtype=np.intp)

    taken = {keyword, word, *kinds, *chain(*described)}
    media, settings = (
        [noun for noun in known.nouns_below(roots) if noun not in taken] for roots in (_MEDIA, _SETTINGS)
    )
    taken.update(settings)
    return Phrases(
        texts,
        nouns=places(known.nouns),
        senses=tuple(places(words) for words in described if words),
        everyday=places(known.categories),
        categories=places(noun for noun in known.categories if noun not in taken),
        specific=places(
            text for text in (*known.nouns, *compounds) if text not in (keyword, word) and not known.is_breed(text)
        ),
        related=places(chain([keyword], compounds, kinds, *spelled)),
        compounds=places(compounds),
        colours=places(colours),
        media=places(media),
        settings=places(settings),
    )


def reads_as_a_name(query: str) -> bool:
    """As "wine glass" does, and as "sleeping dog", "furry dog" and the model "jaguar xf" do not."""
    *modifiers, head = query.split()
    nouns = all("NOUN" in lemmas(word) and "ADJ" not in lemmas(word) and not word.endswith("ing") for word in modifiers)
    return query in lexicon().senses or (nouns and "NOUN" in lemmas(head) and "ADJ" not in lemmas(head))
