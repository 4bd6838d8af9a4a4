"""Tells which phrases are obscene. The bigram list comes from the web, and holds a great deal of pornographic spam."""

from collections import Counter
from importlib.resources import files

from scripts.wordnet import WordNet
from visdis.sources.queries.english import is_content, singular

# A word is common in spam if at least this share of its bigrams, by count, pair it with an explicit word.
MIN_SPAM_SHARE = 0.02
# What WordNet lacks or files under something harmless, such as lockers or hair, and the word list does not settle.
UNMARKED_PHRASES = ("glory hole", "pubic hair", "butt plug", "bubble butt", "bang bus", "bang boat")
UNMARKED_WORDS = ("booty", "cybersex", "ejaculation", "orgasm", "sexy", "vibrator", "voyeur")


class ObscenityFilter:
    """Judges phrases by better-profanity's word list, by WordNet, and by the company that their words keep.

    The word list alone would not do, as it also holds "pot" and "organ", and lacks most phrases.
    """

    def __init__(self, wordnet: WordNet, unfit: set[str], bigrams: Counter[tuple[str, str]]) -> None:
        """`unfit` holds the synsets below which nothing is fit to show."""
        self._wordnet = wordnet
        self._unfit = unfit
        self._obscene_usages = wordnet.named("obscenity", "obscenity.2")
        word_list = files("better_profanity").joinpath("profanity_wordlist.txt").read_text("utf-8")
        self._listed = {*word_list.lower().splitlines(), *UNMARKED_PHRASES}
        self._explicit_words = {word for word in self._listed if not self._is_decent_noun(word)}
        self._explicit_words.update(UNMARKED_WORDS)
        self._spam_words = self._find_spam_words(bigrams)
        self._spam_words_for_minors = set(filter(self._names_a_minor, self._spam_words))

    def is_obscene(self, phrase: str, headword: str) -> bool:
        """Return whether one of a headword's phrases is obscene, or is likely to come from spam."""
        if "(" in phrase:  # a sense of the headword with its category, which WordNet's own marks have passed
            return False
        words = phrase.split()
        if len(words) > 1 and (phrase in self._listed or " ".join(reversed(words)) in self._listed):
            return True
        if phrase in UNMARKED_WORDS:
            return True
        if phrase in self._wordnet.senses:
            return not self._is_decent_noun(phrase)
        if not self._explicit_words.isdisjoint([headword, *words]):
            return True
        if not self._spam_words_for_minors.isdisjoint(words):  # only the dictionary is trusted with these
            return True
        # Otherwise one such word proves nothing, as "dog" and "movie" are among them.
        return len(words) > 1 and self._spam_words.issuperset(words)

    def _is_decent_noun(self, text: str) -> bool:
        """Return whether WordNet has the text as a noun whose main sense is neither unfit nor marked as obscene."""
        if text not in self._wordnet.senses:
            return False
        main_sense = self._wordnet.senses[text][0]
        is_marked = self._obscene_usages.intersection(self._wordnet.synsets[main_sense].usages)
        return not is_marked and self._unfit.isdisjoint(self._wordnet.above(main_sense))

    def _names_a_minor(self, word: str) -> bool:
        """Return whether the main sense of the word's singular is a child or a teenager."""
        senses = self._wordnet.senses.get(singular(word))
        return bool(senses and self._wordnet.named("juvenile") & self._wordnet.above(senses[0]))

    def _find_spam_words(self, bigrams: Counter[tuple[str, str]]) -> set[str]:
        """Return the words that often stand beside an explicit word."""
        uses: Counter[str] = Counter()
        explicit_uses: Counter[str] = Counter()
        for pair, count in bigrams.items():
            if not all(map(is_content, pair)):
                continue
            for word, neighbour in (pair, pair[::-1]):
                uses[word] += count
                if neighbour in self._explicit_words:
                    explicit_uses[word] += count
        return {word for word, count in explicit_uses.items() if count >= MIN_SPAM_SHARE * uses[word]}
