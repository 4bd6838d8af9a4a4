"""English words: splitting, folding, plurals and parts of speech, from lemminflect's tables."""

import re
import unicodedata
from functools import lru_cache

_WORD = re.compile(r"[^\W_]+(?:'[^\W_]+)*")
_PHRASE_END = re.compile(r"[\n\r.,;:!?()\[\]{}|/\"“”–—&#]|\s-+\s")
_REGULAR_PLURAL = re.compile(r"(?:(?<=ss)|(?<=[cs]h)|(?<=x))es$|(?<=\w\w[^siu])s$")
_COMBINING_ACCENT = re.compile(r"[\u0300-\u036f]")
# The length of a part of a closed compound. "Aboard" and "elbow" are not compounds.
_MIN_PART_LENGTH = 3
_MAX_FIRST_PART_LENGTH = 14
_MAX_CACHED_WORDS = 200_000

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


def words(text: str) -> list[str]:
    """Return the words of a text, in lower case and with their accents."""
    normalised = unicodedata.normalize("NFC", text).lower().replace("’", "'")
    return _WORD.findall(normalised)


def phrases(text: str) -> list[list[str]]:
    """Return the runs of words between punctuation marks and line ends."""
    runs = map(words, _PHRASE_END.split(text))
    return [run for run in runs if run]


@lru_cache(_MAX_CACHED_WORDS)
def fold(word: str) -> str:
    """Return the word in lower case and without accents."""
    decomposed = unicodedata.normalize("NFKD", word.casefold())
    return _COMBINING_ACCENT.sub("", decomposed)


@lru_cache(_MAX_CACHED_WORDS)
def lemmas(word: str) -> dict[str, tuple[str, ...]]:
    """Return a word's base forms by part of speech (NOUN, VERB, ADJ, ADV, AUX). An unknown word has none."""
    from lemminflect import getAllLemmas

    return getAllLemmas(fold(word))


@lru_cache(_MAX_CACHED_WORDS)
def singular(word: str) -> str:
    """Return the word in lower case, without accents, and without a plural or possessive ending."""
    word = fold(word).removesuffix("'s")
    known = lemmas(word)
    if "NOUN" in known:
        return min(known["NOUN"], key=len)
    if known and "VERB" not in known:
        return word
    if not known:
        parts = _split_into_two_nouns(word)
        if parts:
            return "".join(map(singular, parts))
    # "-ies" may come from "-y" or from "-ie", so all three get the same ending.
    word = re.sub(r"(?<=\w\w)ies?$", "y", word)
    return _REGULAR_PLURAL.sub("", word)


def _split_into_two_nouns(word: str) -> tuple[str, str] | None:
    """Return the two nouns of a closed compound such as "fieldmice", or None if the word is not one."""
    last_cut = min(len(word) - _MIN_PART_LENGTH, _MAX_FIRST_PART_LENGTH)
    for cut in range(_MIN_PART_LENGTH, last_cut + 1):
        first, second = word[:cut], word[cut:]
        if "NOUN" in lemmas(first) and "NOUN" in lemmas(second):
            return first, second
    return None


def is_plural(word: str) -> bool:
    """Return whether the word differs from its singular."""
    return singular(word) != fold(word) and not word.endswith("ie")


def is_inflected_verb(word: str) -> bool:
    """Return whether the word can be a verb in a form other than its base, as "rides" and "ridden" can."""
    base_forms = lemmas(word).get("VERB")
    return base_forms is not None and fold(word) not in base_forms


def is_content(word: str) -> bool:
    """Return whether this is a content word, and not a function word, a numeral, a possessive or a single letter."""
    if len(word) <= 1 or word in _FUNCTION_WORDS:
        return False
    return "'" not in word and not any(map(str.isdigit, word))


def is_noun(word: str) -> bool:
    """Return whether the word can be a noun. Unknown words count, as most of them are names."""
    return is_content(word) and ("NOUN" in lemmas(word) or not lemmas(word))


def ends_compound(word: str, head: str) -> bool:
    """Return whether `word` is a compound that ends in `head`, as "skateboard" ends in "board". Both are singular."""
    return word.endswith(head) and _can_be_compound_part(word.removesuffix(head))


def starts_compound(word: str, modifier: str) -> bool:
    """Return whether `word` is `modifier` followed by a noun, as "doghouse" is. Both are singular."""
    if not word.startswith(modifier):
        return False
    rest = word.removeprefix(modifier)
    return _can_be_compound_part(rest) and is_noun(rest) and not is_inflected_verb(word)


def _can_be_compound_part(word: str) -> bool:
    if len(word) < _MIN_PART_LENGTH or not is_content(word):
        return False
    return "NOUN" in lemmas(word) or "ADJ" in lemmas(word)
