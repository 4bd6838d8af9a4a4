"""English words: splitting, folding, plurals and parts of speech, from lemminflect's english."""

import re
import runpy
import unicodedata
from functools import cache, lru_cache
from importlib.metadata import distribution

_WORD = re.compile(r"[^\W_]+(?:'[^\W_]+)*")
_PHRASE_END = re.compile(r"[\n\r.,;:!?()\[\]{}|/\"“”–—&#]|\s-+\s")
_REGULAR_PLURAL = re.compile(r"(?:(?<=ss)|(?<=[cs]h)|(?<=x))es$|(?<=\w\w[^siu])s$")
_SHORTEST_PART = 3  # of a closed compound: "aboard" and "elbow" are none
_LONGEST_PART = 15

# scikit-learn's stop words hold a few nouns ("fire truck", "top hat") and lack some prepositions and numerals.
_NOT_STOP = "back bill bottom fire front mill side system top"
_ALSO_STOP = (
    "alongside amid atop beneath inside just like near nearby outside past underneath unlike versus vs "
    "does did multiple numerous various different "
    "zero seven thirteen fourteen sixteen seventeen eighteen nineteen thirty seventy eighty ninety "
    "dozen thousand million second fourth fifth"
)

_remembered = lru_cache(maxsize=200_000)


def words(text: str) -> list[str]:
    """The words of a text, in lower case and with their accents."""
    return _WORD.findall(unicodedata.normalize("NFC", text).lower().replace("’", "'"))


def phrases(text: str) -> list[list[str]]:
    """The runs of words between punctuation marks and line ends."""
    return [found for part in _PHRASE_END.split(text) if (found := words(part))]


@_remembered
def fold(word: str) -> str:
    """Without case or accents."""
    return "".join(c for c in unicodedata.normalize("NFKD", word.casefold()) if not "\u0300" <= c <= "\u036f")


@_remembered
def lemmas(word: str) -> dict[str, tuple[str, ...]]:
    """A word's base forms by part of speech (NOUN, VERB, ADJ, ADV, AUX). Empty for an unknown word."""
    from lemminflect import getAllLemmas

    return getAllLemmas(fold(word))


@_remembered
def singular(word: str) -> str:
    """Folded, and without a plural or possessive ending."""
    word = fold(word).removesuffix("'s")
    known = lemmas(word)
    if "NOUN" in known:
        return min(known["NOUN"], key=len)
    if known and "VERB" not in known:
        return word
    if not known and (parts := _two_nouns(word)):  # "fieldmice" as "field mice"
        return "".join(map(singular, parts))
    # "-ies" may come from "-y" or from "-ie", so all three meet in one form.
    return _REGULAR_PLURAL.sub("", re.sub(r"(?<=\w\w)ies?$", "y", word))


def _two_nouns(word: str) -> tuple[str, str] | None:
    cuts = range(_SHORTEST_PART, min(len(word) - _SHORTEST_PART + 1, _LONGEST_PART))
    splits = ((word[:cut], word[cut:]) for cut in cuts)
    return next((parts for parts in splits if all("NOUN" in lemmas(part) for part in parts)), None)


def is_plural(word: str) -> bool:
    return singular(word) != fold(word) and not word.endswith("ie")


def is_inflected_verb(word: str) -> bool:
    """Whether it can be read as "rides", "riding" or "ridden" can."""
    return fold(word) not in lemmas(word).get("VERB", (fold(word),))


def is_content(word: str) -> bool:
    """Not a function word, a numeral, a possessive or a stray letter."""
    return len(word) > 1 and not any(c.isdigit() or c == "'" for c in word) and word not in _stop_words()


def is_noun(word: str) -> bool:
    """Unknown words count, as most of them are names."""
    return is_content(word) and ("NOUN" in lemmas(word) or not lemmas(word))


def ends_compound(word: str, head: str) -> bool:
    """Whether `word` is a kind of `head`, as "skateboard" is of "board". Both are singular."""
    return word.endswith(head) and _is_part(word.removesuffix(head))


def starts_compound(word: str, modifier: str) -> bool:
    """Whether `word` is `modifier` and a noun, as "doghouse" is. Both are singular."""
    rest = word.removeprefix(modifier)
    return word.startswith(modifier) and _is_part(rest) and is_noun(rest) and not is_inflected_verb(word)


def _is_part(word: str) -> bool:
    return len(word) >= _SHORTEST_PART and bool(lemmas(word).keys() & {"NOUN", "ADJ"}) and is_content(word)


@cache
def _stop_words() -> frozenset[str]:
    # The list alone: importing scikit-learn would double the time to the app's first screen.
    file = distribution("scikit-learn").locate_file("sklearn/feature_extraction/_stop_words.py")
    return frozenset(
        runpy.run_path(str(file))["ENGLISH_STOP_WORDS"].difference(_NOT_STOP.split()).union(_ALSO_STOP.split())
    )
