"""The phrases that pictures are compared with: everyday nouns, and the phrases that the keyword is used in."""

import gzip
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np
from safetensors import safe_open

from visdis.model.arrays import Arrays, Floats, Mask
from visdis.model.phrases import Kind, Phrases
from visdis.sources.queries.english import is_inflected_verb, lemmas, singular, words

FOLDER = Path(__file__).parents[2] / "vocabulary"
UNCOUNTED = 3.0  # the Zipf frequency of a phrase that is too rare to have been counted


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """The contents of words.json.gz, as scripts/make_vocabulary.py writes it."""

    nouns: dict[str, tuple[Kind, float]]  # with its Zipf frequency
    words: dict[str, tuple[dict[str, float], list[str]]]  # its phrases with theirs, and the nouns that are kinds of it
    kinds: dict[str, Kind]  # of the phrases that are activities or artefacts: "punk rock" is no stone


@cache
def vocabulary() -> Vocabulary:
    """Return the shipped vocabulary."""
    data = gzip.decompress((FOLDER / "words.json.gz").read_bytes())
    return Vocabulary(**json.loads(data))


@cache
def shipped_vectors(encoder: str) -> Floats | None:
    """Return the nouns' embeddings, or None unless the text encoder with this key made them."""
    with safe_open(FOLDER / "nouns.safetensors", "numpy") as file:
        if file.metadata()["encoder"] != encoder:
            return None
        return file.get_tensor("vectors") * file.get_tensor("steps")  # stored as int8, with a scale for each noun


def plain_word(keyword: str) -> str:
    """Return the keyword without the quotes, tag sign or full stop that it was typed with."""
    return " ".join(words(keyword)) or keyword


def phrases_for(
    keyword: str,
    entry: Mapping[str, Sequence[str]],
    queries: Iterable[str],
    encode: Callable[[Sequence[str]], Arrays],
    nouns: Floats,
) -> Phrases:
    """Return the keyword, the names in its lexicon entry, its queries and its dictionary phrases, and then the nouns.

    `entry` holds the glosses by name. `encode` gives vectors by text, and a phrase that it leaves out, as an older pack
    does, is not used.
    """
    known = vocabulary()
    keyword = plain_word(keyword)
    headword = _headword(keyword)
    phrase_frequencies, hyponyms = known.words.get(headword, ({}, []))

    names = sorted(query for query in queries if reads_as_a_name(query, keyword))
    prompts = {text: as_prompt(text) for text in (keyword, *entry, *names, *phrase_frequencies)}
    vectors = encode(list(dict.fromkeys(prompts.values())))
    own_texts = [text for text, prompt in prompts.items() if prompt in vectors]
    own_vectors = np.array([vectors[prompts[text]] for text in own_texts], np.float32)

    frequencies = []
    kinds = []
    is_hyponym = []  # it names a kind of the keyword
    is_related = []  # it is such a kind that ends in the keyword, or it is a category of the keyword
    for text in own_texts:
        ends_in_keyword = text.endswith((keyword, headword))
        frequencies.append(phrase_frequencies.get(text, UNCOUNTED))
        names_a_sense = text in entry and text != keyword
        kinds.append(Kind.SENSE if names_a_sense else _kind(text, headword))
        is_hyponym.append(ends_in_keyword or text in entry or text.endswith(")"))
        is_related.append(ends_in_keyword)
    hyponym_set = set(hyponyms)
    for noun, (kind, frequency) in known.nouns.items():
        _, hyponyms_of_noun = known.words.get(noun, ({}, []))
        is_category = headword in hyponyms_of_noun
        frequencies.append(frequency)
        kinds.append(kind)
        is_hyponym.append(noun in hyponym_set)
        is_related.append(is_category or (noun in hyponym_set and noun.endswith((keyword, headword))))

    gloss_words: set[str] = set()
    for glosses in entry.values():
        gloss_words.update(map(singular, words(" ".join(glosses))))

    texts = (*own_texts, *known.nouns)
    return Phrases(
        texts,
        own_vectors.reshape(-1, nouns.shape[1]),
        nouns,
        np.array(frequencies, np.float32),
        np.array(kinds),
        is_hyponym=np.array(is_hyponym),
        is_compound_or_hypernym=np.array(is_related),
        is_in_glosses=np.array([text in gloss_words for text in texts]),
    )


def _headword(keyword: str) -> str:
    """Return the keyword's singular if the vocabulary has an entry for that, and otherwise the keyword."""
    singular_form = _singular_phrase(keyword)
    if singular_form in vocabulary().words:
        return singular_form
    return keyword


def _singular_phrase(phrase: str) -> str:
    return " ".join(map(singular, phrase.split()))


def is_in_dictionary(keyword: str) -> bool:
    """Return whether the shipped vocabulary has the keyword or its singular."""
    known = vocabulary()
    keyword = plain_word(keyword)
    forms = (keyword, _singular_phrase(keyword))
    return any(form in known.words or form in known.nouns for form in forms)


def as_prompt(phrase: str) -> str:
    """Return a name without its brackets, as it is typed into a search or given to SigLIP."""
    return phrase.replace("(", "").replace(")", "")


def _kind(phrase: str, keyword: str) -> Kind:
    """Return the phrase's own kind, or else that of the noun which it adds to the keyword, or else THING."""
    known = vocabulary()
    if known.kinds.get(phrase):
        return known.kinds[phrase]
    added_word = as_prompt(phrase).replace(keyword, "", 1).strip()
    kind, _ = known.nouns.get(added_word, (Kind.THING, 0))
    return kind


def mentions(captions: Sequence[str], texts: Sequence[str]) -> Mask:
    """Return which of some texts each caption holds, in either order or as one word. Shape (captions, texts)."""
    forms = ["".join(map(singular, words(text))) for text in texts]
    found = np.zeros((len(captions), len(texts)), bool)
    for row, caption in zip(found, captions, strict=True):
        stems = list(map(singular, words(caption)))
        spellings = set(stems)
        for first, second in pairwise(stems):
            spellings.update((first + second, second + first))
        row[:] = [form in spellings for form in forms]
    return found


def reads_as_a_name(query: str, keyword: str) -> bool:
    """Return whether a query names a thing, as "wine glass" does. "Sleeping dog" and "jaguar xf" do not."""
    if query in vocabulary().words:
        return True
    ends_in_a_noun = query.endswith(keyword) or "NOUN" in lemmas(query.split()[-1])
    added_words = [word for word in query.split() if word not in keyword.split()]
    return ends_in_a_noun and not any(map(_is_descriptive, added_words))


def _is_descriptive(word: str) -> bool:
    """Return whether the word is an adjective or an inflected verb, and is not also the name of a thing."""
    kind, _ = vocabulary().nouns.get(word, (None, 0))
    return kind != Kind.THING and ("ADJ" in lemmas(word) or is_inflected_verb(word))
