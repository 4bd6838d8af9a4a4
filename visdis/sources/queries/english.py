"""English words: splitting, folding, plurals and parts of speech, from lemminflect's tables."""

import re
import unicodedata
from functools import lru_cache

_WORD = re.compile(r"[^\W_]+(?:'[^\W_]+)*")
_PHRASE_END = re.compile(r"[\n\r.,;:!?()\[\]{}|/\"“”–—&#]|\s-+\s")
_REGULAR_PLURAL = re.compile(r"(?:(?<=ss)|(?<=[cs]h)|(?<=x))es$|(?<=\w\w[^siu])s$")
_SHORTEST_PART = 3  # of a closed compound: "aboard" and "elbow" are none
_LONGEST_PART = 15

_FUNCTION_WORDS = frozenset(
    word
    for kind in (
        # determiners and quantifiers
        "an the this that these those all any both each either neither every no none some such another other others "
        "same own few less least many much more most several enough various different multiple numerous whole",
        # pronouns
        "me my mine myself you your yours yourself yourselves he him his himself she her hers herself it its itself "
        "we us our ours ourselves they them their theirs themselves who whom whose which what whatever whoever "
        "anyone anything everyone everything someone something nobody nothing",
        # prepositions
        "about above across after against along alongside amid among amongst around as at atop before behind below "
        "beneath beside besides between beyond by down during except for from in inside into like near nearby next "
        "of off on onto out outside over past per since through throughout thru to toward towards under underneath "
        "unlike until up upon versus via vs with within without",
        # conjunctions
        "and or nor but so yet if because although though than whether while whereas when whenever where wherever "
        "why how",
        # auxiliaries and light verbs
        "am is are was were be been being has have had do does did done can cannot could may might must should will "
        "would become becomes became becoming seem seems seemed get give go keep made put see take found "
        "call fill find move show",
        # adverbs
        "not also again almost alone already always ever never often sometimes once now then here there anywhere "
        "everywhere somewhere nowhere else even just only rather still too very well together further however "
        "therefore thus perhaps mostly",
        # numerals
        "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
        "seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety hundred thousand million "
        "dozen first second third fourth fifth last former latter",
        # abbreviations, and what a title says of itself
        "eg ie etc co inc ltd de un re name amount detail part full empty",
    )
    for word in kind.split()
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
    return len(word) > 1 and not any(c.isdigit() or c == "'" for c in word) and word not in _FUNCTION_WORDS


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
