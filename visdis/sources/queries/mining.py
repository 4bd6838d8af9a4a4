"""Candidate queries from the words beside a keyword."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from visdis.sources.queries import english
from visdis.sources.queries.english import is_content, is_inflected_verb, is_noun, is_plural, lemmas, singular
from visdis.types import Candidate

_ARTICLES = frozenset({"a", "an", "the", "this", "that", "his", "her", "my", "one"})
_BEFORE_VERBS = frozenset({"and", "while", "who", "is", "are", "was", "were", "he", "she", "they", "someone"})
# Anything can be small or brown, so these split a sense where other modifiers name one.
_COLOURS = "black blue brown gray green grey orange pink purple red white yellow"
_SIZES = "big giant huge large little small tiny"
_COLOURS_AND_SIZES = frozenset(f"{_COLOURS} {_SIZES}".split())
# The share of a phrase's mentions that must be noun phrases. "Riding bikes" fails, and "cutting board" passes.
_MIN_NOUN_PHRASE_SHARE = 1 / 3
_MIN_DISTINCTIVE_SHARE = 0.5  # of a group's texts, which a word must be in to name the group
_SMOOTHING = 0.05  # added to both shares of a relative entropy


class _Mention(NamedTuple):
    """One occurrence of the keyword with a neighbouring word."""

    spelling: str
    is_noun_phrase: bool  # False where the neighbour may be a verb


def canonical(query: str) -> str:
    """Return a key that is equal for queries that differ only in case, accents, plurals, hyphens and spaces."""
    return "".join(map(singular, english.words(query))) or query.strip()


def mine(keyword: str, texts: Iterable[str], origin: str) -> list[Candidate]:
    """Return the keyword with each word that modifies it or that it modifies, the commonest first.

    A candidate's count is the number of texts that hold it.
    """
    key = canonical(keyword)
    text_counts: Counter[str] = Counter()
    mentions_by_query: defaultdict[str, list[_Mention]] = defaultdict(list)
    for text in texts:
        queries_in_text = set()
        for phrase in english.phrases(text):
            for mention in _mentions(key, phrase):
                query = canonical(mention.spelling)
                mentions_by_query[query].append(mention)
                queries_in_text.add(query)
        text_counts.update(queries_in_text)

    candidates = []
    for query, mentions in mentions_by_query.items():
        noun_phrases = sum(mention.is_noun_phrase for mention in mentions)
        if noun_phrases >= _MIN_NOUN_PHRASE_SHARE * len(mentions):
            candidates.append(Candidate(_commonest_spelling(mentions), text_counts[query], (origin,)))
    return sorted(candidates, key=lambda candidate: (-candidate.count, candidate.query))


def distinctive_word(texts: Iterable[str], other_texts: Iterable[str]) -> str | None:
    """Return the singular noun that best sets `texts` apart from `other_texts`, by smoothed relative entropy.

    The result is None unless some noun is common in `texts`, and at least twice as common there as in the others.
    """
    counts, total = _count_nouns(texts)
    other_counts, other_total = _count_nouns(other_texts)
    scores = {}
    for noun, count in counts.items():
        share = count / total
        other_share = other_counts[noun] / max(other_total, 1)
        if count > 1 and share >= max(_MIN_DISTINCTIVE_SHARE, 2 * other_share):
            scores[noun] = share * math.log((share + _SMOOTHING) / (other_share + _SMOOTHING))
    return min(scores, key=lambda noun: (-scores[noun], noun), default=None)


def _count_nouns(texts: Iterable[str]) -> tuple[Counter[str], int]:
    """Return how many of the texts hold each singular noun, and how many texts there are."""
    counts: Counter[str] = Counter()
    total = 0
    for text in texts:
        nouns = {singular(word) for word in english.words(text) if is_noun(word) and not _is_participle(word)}
        counts.update(nouns)
        total += 1
    return counts, total


def _commonest_spelling(mentions: Iterable[_Mention]) -> str:
    counts = Counter(mention.spelling for mention in mentions)
    return min(counts, key=lambda spelling: (-counts[spelling], len(spelling), spelling))


def _mentions(key: str, phrase: Sequence[str]) -> Iterator[_Mention]:
    """Yield each compound and each pair of words in which a phrase uses the keyword. `key` is its canonical form."""
    stems = list(map(singular, phrase))
    if not key or key not in "".join(stems):
        return
    for start, stem in enumerate(stems):
        if english.ends_compound(stem, key) or english.starts_compound(stem, key):
            yield _Mention(phrase[start].removesuffix("'s"), is_noun_phrase=True)
        # The keyword may be spelled as several words, as "hotdog" is in "hot dog".
        end = start + 1
        joined = stem
        while end < len(stems) and joined != key and key.startswith(joined):
            joined += stems[end]
            end += 1
        if joined == key:
            before, keyword, after = phrase[:start], phrase[start:end], phrase[end:]
            yield from _with_word_before(before, keyword)
            yield from _with_word_after(before, keyword, after)


def _with_word_before(before: Sequence[str], keyword: Sequence[str]) -> Iterator[_Mention]:
    """Yield the keyword with the word before it, if that is a noun, an adjective or a participle."""
    if not before:
        return
    word = before[-1]
    if not is_content(word) or word in _COLOURS_AND_SIZES:
        return
    if not (is_noun(word) or "ADJ" in lemmas(word) or _is_participle(word)):
        return
    previous = before[-2] if len(before) > 1 else ""
    spelling = " ".join([word, *keyword]).removesuffix("'s")
    yield _Mention(spelling, is_noun_phrase=not _may_be_verb_after(previous, word))


def _may_be_verb_after(previous: str, word: str) -> bool:
    """Return whether `word` reads as a verb when it follows `previous`."""
    follows_subject = is_noun(previous) and "ADJ" not in lemmas(previous) and not _is_participle(previous)
    if is_inflected_verb(word):  # "a man riding bikes"
        return follows_subject or previous in _BEFORE_VERBS
    if "VERB" not in lemmas(word) or "ADJ" in lemmas(word):
        return False
    follows_plural_subject = follows_subject and (is_plural(previous) or previous == "people")
    return follows_plural_subject or previous == "to"  # "people ride bikes"


def _with_word_after(before: Sequence[str], keyword: Sequence[str], after: Sequence[str]) -> Iterator[_Mention]:
    """Yield the keyword with the word after it, if that is a noun that the keyword modifies."""
    if not after or "'" in keyword[-1]:
        return
    word = after[0]
    if not is_noun(word) or _is_participle(word):
        return
    if "ADV" in lemmas(word):  # "a dog close to the door"
        return
    phrase_goes_on = len(after) > 1
    if is_plural(keyword[-1]):  # "dogs play", but "glasses case" has no other reading
        may_be_verb = "VERB" in lemmas(word) or phrase_goes_on
    else:  # "a dog stands by", but "board games"
        follows_article = not _ARTICLES.isdisjoint(before)
        may_be_verb = is_inflected_verb(word) and (phrase_goes_on or follows_article)
    yield _Mention(" ".join([*keyword, word]), is_noun_phrase=not may_be_verb)


def _is_participle(word: str) -> bool:
    """Return whether the word is a form such as "riding" or "ridden". An unknown word is judged by its ending."""
    if not lemmas(word):
        return len(word) > 6 and word.endswith("ing")
    if not is_inflected_verb(word) or word.endswith("s"):
        return False
    return word.endswith(("ing", "ed")) or not is_noun(word)
