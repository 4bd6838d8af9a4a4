"""Picks the lexicon's headwords from a frequency list, and writes them to scripts/headwords.txt.

The words are chosen by frequency and part of speech alone, before any entry is written, so that the lexicon favours
no benchmark.

apt install wordnet-base wordnet-sense-index && pip install wordfreq symspellpy
python -m scripts.pick_headwords /usr/share/wordnet
"""

import sys
from pathlib import Path

from wordfreq import top_n_list, zipf_frequency

from scripts.make_vocabulary import CONCRETE_FILES, MAIN_SENSES, PEOPLE_FILE, Dictionary, read_bigrams
from scripts.wordnet import WordNet
from visdis.sources.queries.english import is_content, is_plural, lemmas

HEADWORDS_FILE = Path(__file__).with_name("headwords.txt")
FREQUENCY_LIST_LENGTH = 60_000
MIN_LETTERS = 3
# Zipf frequencies, where 3 is once in a million words. A thing that can be seen is worth a rarer word.
MIN_ZIPF_OF_THING = 2.7
MIN_ZIPF_OF_NAME = 3.0
MIN_ZIPF_OF_NOUN = 3.2
MIN_ZIPF_OF_OTHER_WORD = 3.7
TWO_WORD_HEADWORDS = 600
UNMARKED_OBSCENITIES = ("glory hole", "pubic hair")  # WordNet files these under lockers and hair


def required_frequency(word: str, wordnet: WordNet) -> float:
    """Return the Zipf frequency from which a word of this kind is a headword."""
    synsets = [wordnet.synsets[offset] for offset in wordnet.senses.get(word, [])]
    parts_of_speech = lemmas(word)
    if synsets and all(synset.file == PEOPLE_FILE and synset.marked for synset in synsets):
        return float("inf")  # the name of a person, and nothing else
    if any(synset.file in CONCRETE_FILES for synset in synsets[:MAIN_SENSES]):
        return MIN_ZIPF_OF_THING
    if not parts_of_speech:
        return MIN_ZIPF_OF_NAME  # a brand, a place or a title
    if synsets and wordnet.is_mostly_a_noun(word):
        return MIN_ZIPF_OF_NOUN
    if synsets or word in parts_of_speech.get("ADJ", ()):
        return MIN_ZIPF_OF_OTHER_WORD
    return float("inf")


def single_words(dictionary: Dictionary) -> list[str]:
    """Return the common nouns, names and adjectives. A plural counts only if it is a noun in its own right."""
    picked = []
    for word in top_n_list("en", FREQUENCY_LIST_LENGTH):
        is_word = word.isascii() and word.isalpha() and len(word) >= MIN_LETTERS and is_content(word)
        is_mere_plural = bool(lemmas(word)) and is_plural(word) and word not in dictionary.wordnet.senses
        if not is_word or is_mere_plural or not dictionary.is_decent(word):
            continue
        if zipf_frequency(word, "en") >= required_frequency(word, dictionary.wordnet):
            picked.append(word)
    return picked


def is_obscene(phrase: str, dictionary: Dictionary) -> bool:
    """Say whether the phrase names something unfit to show, or holds a word that is mainly an obscenity."""
    wordnet = dictionary.wordnet
    if phrase in UNMARKED_OBSCENITIES:
        return True
    if any(dictionary.unfit & wordnet.above(sense) for sense in wordnet.senses[phrase]):
        return True
    obscenities = wordnet.named("obscenity", "obscenity.2")
    first_senses = [wordnet.senses[word][0] for word in phrase.split() if word in wordnet.senses]
    return any(obscenities.intersection(wordnet.synsets[sense].usages) for sense in first_senses)


def word_pairs(dictionary: Dictionary) -> list[str]:
    """Return the commonest two-word names of things and places, such as "ice cream" and "new york"."""
    wordnet = dictionary.wordnet
    picked = []
    for pair, _ in read_bigrams().most_common():
        phrase = " ".join(pair)
        if phrase not in wordnet.senses or not all(map(is_content, pair)) or not dictionary.is_decent(phrase):
            continue
        main_sense = wordnet.synsets[wordnet.senses[phrase][0]]
        if main_sense.file != PEOPLE_FILE and (main_sense.file in CONCRETE_FILES or main_sense.marked):
            picked.append(phrase)
    commonest = picked[:TWO_WORD_HEADWORDS]
    return [phrase for phrase in commonest if not is_obscene(phrase, dictionary)]


def main(folder: Path) -> None:
    dictionary = Dictionary(WordNet(folder))
    headwords = sorted(single_words(dictionary) + word_pairs(dictionary))
    HEADWORDS_FILE.write_text("".join(f"{word}\n" for word in headwords), encoding="utf-8")
    print(f"{len(headwords):,} headwords")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
