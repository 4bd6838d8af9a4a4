"""The phrases that pictures are compared with: everyday nouns, and the phrases that the keyword is used in."""

import gzip
import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np
from safetensors import safe_open

from visdis.model.arrays import Arrays, Floats, Mask
from visdis.model.meaning import Kind, Phrases
from visdis.sources.queries.english import is_inflected_verb, lemmas, singular, words

FOLDER = Path(__file__).parents[2] / "vocabulary"
UNCOUNTED = 3.0  # the Zipf frequency of a phrase that is too rare to have been counted


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """As scripts/make_vocabulary.py writes it."""

    nouns: dict[str, tuple[Kind, float]]  # with its Zipf frequency
    words: dict[str, tuple[dict[str, float], list[str]]]  # its phrases with theirs, and the nouns that are kinds of it
    kinds: dict[str, Kind]  # of the phrases that are activities or artefacts: "punk rock" is no stone


@cache
def vocabulary() -> Vocabulary:
    return Vocabulary(**json.loads(gzip.decompress((FOLDER / "words.json.gz").read_bytes())))


@cache
def shipped_vectors(encoder: str) -> Floats | None:
    """The nouns' vectors, if they were made by the text encoder with this key."""
    with safe_open(FOLDER / "nouns.safetensors", "numpy") as file:
        return file.get_tensor("vectors") * file.get_tensor("steps") if file.metadata()["encoder"] == encoder else None


def plain_word(keyword: str) -> str:
    """Without the quotes, tag sign or full stop that it was typed with."""
    return " ".join(words(keyword)) or keyword


def phrases_for(
    keyword: str, queries: Iterable[str], encode: Callable[[Sequence[str]], Arrays], nouns: Floats
) -> Phrases:
    """`encode` gives vectors by text. A phrase that it leaves out, as an older pack does, is not used."""
    known, keyword = vocabulary(), plain_word(keyword)
    word = next((form for form in (" ".join(map(singular, keyword.split())), keyword) if form in known.words), keyword)
    phrases, below = known.words.get(word, ({}, []))
    queries = [query for query in queries if reads_as_a_name(query, keyword)]
    prompts = {text: as_prompt(text) for text in (keyword, *sorted(queries), *phrases)}
    vectors = encode(list(dict.fromkeys(prompts.values())))
    own = [text for text, prompt in prompts.items() if prompt in vectors]
    texts, (kinds, zipf) = (*own, *known.nouns), zip(*known.nouns.values(), strict=True)
    kind_of_it = np.r_[[text.endswith((keyword, word, ")")) for text in own], np.isin(list(known.nouns), below)]
    category = [False] * len(own) + [noun in known.words and word in known.words[noun][1] for noun in known.nouns]
    return Phrases(
        texts,
        np.array([vectors[prompts[text]] for text in own], np.float32).reshape(-1, nouns.shape[1]),
        nouns,
        np.array([*(phrases.get(text, UNCOUNTED) for text in own), *zipf], np.float32),
        np.array([*(_kind(text, word) for text in own), *kinds]),
        below=kind_of_it,
        related=category | (kind_of_it & [text.endswith((keyword, word)) for text in texts]),
    )


def as_prompt(phrase: str) -> str:
    return phrase.replace("(", "").replace(")", "")


def _kind(phrase: str, keyword: str) -> Kind:
    """Its own, or that of the noun which it adds to the keyword. Anything else must not name people."""
    known, added = vocabulary(), as_prompt(phrase).replace(keyword, "", 1).strip()
    return known.kinds.get(phrase) or known.nouns.get(added, (Kind.THING, 0))[0]


def mentions(captions: Sequence[str], phrases: Phrases) -> Mask:
    """Shape (captions, texts): the own phrases and kinds that each holds, in either order or as one word."""
    kinds = np.union1d(np.arange(len(phrases.own)), np.flatnonzero(phrases.below))[1:]
    forms = ["".join(map(singular, words(phrases.texts[at]))) for at in kinds]
    found = np.zeros((len(captions), len(phrases.texts)), bool)
    for row, caption in zip(found, captions, strict=True):
        said = list(map(singular, words(caption)))
        runs = {*said, *(first + second for pair in pairwise(said) for first, second in (pair, pair[::-1]))}
        row[kinds] = [form in runs for form in forms]
    return found


def reads_as_a_name(query: str, keyword: str) -> bool:
    """As "wine glass" does, and as "sleeping dog", "furry dog" and the model "jaguar xf" do not."""
    known, added = vocabulary(), [word for word in query.split() if word not in keyword.split()]

    def describes(word: str) -> bool:
        return ("ADJ" in lemmas(word) or is_inflected_verb(word)) and known.nouns.get(word, (None,))[0] != Kind.THING

    ends_in_a_noun = query.endswith(keyword) or "NOUN" in lemmas(query.split()[-1])
    return query in known.words or (ends_in_a_noun and not any(map(describes, added)))
