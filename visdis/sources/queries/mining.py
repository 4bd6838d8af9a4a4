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
COLOURS = "black blue brown gray green grey orange pink purple red white yellow"
_SIZES = "big giant huge large little small tiny"
_COLOURS_AND_SIZES = frozenset(f"{COLOURS} {_SIZES}".split())
_LEAST_SURE = 1 / 3  # of a candidate's mentions: "riding bikes" is a verb too often, "cutting board" is not
_LEAST_SHARE = 0.5  # of a group's texts, for a word to name the group


class _Mention(NamedTuple):
    spelling: str
    sure: bool  # False where the neighbour may be a verb


def canonical(query: str) -> str:
    """A key that is equal for variants in case, accents, plurals, hyphens and spaces."""
    return "".join(map(singular, english.words(query))) or query.strip()


def mine(keyword: str, texts: Iterable[str], origin: str) -> list[Candidate]:
    """The keyword with each word that modifies it or that it modifies, counted in texts, commonest first."""
    key = canonical(keyword)
    counts: Counter[str] = Counter()
    mentions: defaultdict[str, list[_Mention]] = defaultdict(list)
    for text in texts:
        found = [(canonical(m.spelling), m) for phrase in english.phrases(text) for m in _mentions(key, phrase)]
        counts.update({query for query, _ in found})
        for query, mention in found:
            mentions[query].append(mention)
    candidates = [
        Candidate(_commonest(m.spelling for m in seen), counts[query], (origin,))
        for query, seen in mentions.items()
        if sum(m.sure for m in seen) >= _LEAST_SURE * len(seen)
    ]
    return sorted(candidates, key=lambda candidate: (-candidate.count, candidate.query))


def distinctive_word(texts: Iterable[str], other_texts: Iterable[str]) -> str | None:
    """The singular noun that best sets `texts` apart, or None when no noun is both common and twice as common."""
    ours, others = [_nouns(text) for text in texts], [_nouns(text) for text in other_texts]
    elsewhere = Counter(noun for nouns in others for noun in nouns)
    scores = {}
    for noun, count in Counter(noun for nouns in ours for noun in nouns).items():
        share, other_share = count / len(ours), elsewhere[noun] / max(len(others), 1)
        if count > 1 and share >= max(_LEAST_SHARE, 2 * other_share):
            scores[noun] = share * math.log((share + 0.05) / (other_share + 0.05))  # smoothed relative entropy
    return min(scores, key=lambda noun: (-scores[noun], noun), default=None)


def _nouns(text: str) -> set[str]:
    return {singular(word) for word in english.words(text) if is_noun(word) and not _is_participle(word)}


def _commonest(spellings: Iterable[str]) -> str:
    counts = Counter(spellings)
    return min(counts, key=lambda spelling: (-counts[spelling], len(spelling), spelling))


def _mentions(key: str, phrase: Sequence[str]) -> Iterator[_Mention]:
    stems = [singular(word) for word in phrase]
    if not key or key not in "".join(stems):
        return
    for start, stem in enumerate(stems):
        if english.ends_compound(stem, key) or english.starts_compound(stem, key):
            yield _Mention(phrase[start].removesuffix("'s"), sure=True)
        end, joined = start + 1, stem
        while end < len(stems) and joined != key and key.startswith(joined):
            end, joined = end + 1, joined + stems[end]
        if joined == key:
            yield from _left(phrase[:start], phrase[start:end])
            yield from _right(phrase[:start], phrase[start:end], phrase[end:])


def _left(before: Sequence[str], keyword: Sequence[str]) -> Iterator[_Mention]:
    """The word before the keyword, if it is a noun, an adjective or a participle."""
    if not before or not is_content(word := before[-1]) or word in _COLOURS_AND_SIZES:
        return
    if not (is_noun(word) or "ADJ" in lemmas(word) or _is_participle(word)):
        return
    previous = before[-2] if len(before) > 1 else ""
    after_subject = is_noun(previous) and "ADJ" not in lemmas(previous) and not _is_participle(previous)
    if is_inflected_verb(word):  # "a man riding bikes"
        verb = after_subject or previous in _BEFORE_VERBS
    else:  # "people ride bikes"
        many = after_subject and (is_plural(previous) or previous == "people")
        verb = "VERB" in lemmas(word) and "ADJ" not in lemmas(word) and (many or previous == "to")
    yield _Mention(" ".join([word, *keyword]).removesuffix("'s"), sure=not verb)


def _right(before: Sequence[str], keyword: Sequence[str], after: Sequence[str]) -> Iterator[_Mention]:
    """The word after the keyword, if it is a noun that the keyword modifies."""
    if not after or not is_noun(word := after[0]) or _is_participle(word) or "'" in keyword[-1]:
        return
    if "ADV" in lemmas(word):  # "a dog close to the door"
        return
    if is_plural(keyword[-1]):  # "dogs play", but "glasses case" has no other reading
        verb = "VERB" in lemmas(word) or len(after) > 1
    else:  # "a dog stands by", but "board games"
        verb = is_inflected_verb(word) and (len(after) > 1 or not _ARTICLES.isdisjoint(before))
    yield _Mention(" ".join([*keyword, word]), sure=not verb)


def _is_participle(word: str) -> bool:
    if not lemmas(word):
        return len(word) > 6 and word.endswith("ing")
    return is_inflected_verb(word) and not word.endswith("s") and (word.endswith(("ing", "ed")) or not is_noun(word))
