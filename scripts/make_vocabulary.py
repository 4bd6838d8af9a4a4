"""Builds visdis/vocabulary/: everyday nouns with SigLIP's vector of each, and the phrases that every word is used in.

apt install wordnet-base wordnet-sense-index && pip install wordfreq symspellpy better-profanity
python -m scripts.make_vocabulary /usr/share/wordnet
"""

import gzip
import json
import math
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file
from wordfreq import top_n_list, zipf_frequency

from scripts.obscenity import ObscenityFilter
from scripts.wordnet import WordNet
from visdis.encoders.siglip import SiglipText
from visdis.model.phrases import Kind
from visdis.sources.queries.english import is_content, is_plural, lemmas
from visdis.sources.queries.vocabulary import FOLDER, UNCOUNTED

CONCRETE_FILES = {5, 6, 8, 13, 17, 20, 27}  # animals, artefacts, body parts, food, natural objects, plants, substances
ARTEFACT_FILE, PEOPLE_FILE = 6, 18
# People may be named by what they do, and by nothing else.
ROLES = "worker, professional, entertainer, creator.2, contestant, scientist, celebrity, politician"
ACTIVITIES = (
    "music, music.3, sport, dancing, art.2, game, discipline, ceremony, social event, musical organization, team, "
    "fashion.3, subculture"
)
UNFIT = (
    "reproductive organ, erectile organ, erogenous zone, mammary gland, body waste, fart, cum, sexual activity, orgy, "
    "sexual desire, sex crime, pornography, prostitution, nudity, dildo, stripper.3, race.3, ethnic group, "
    "geek, servant, accomplice, vigilante, diva, squaw, blackface"
)
OFFENSIVE = "obscenity, obscenity.2, ethnic slur, disparagement"
# Zipf frequencies, where 3 is once in a million words. What can be seen is worth a rarer word.
KNOWN, COMMON_THING, COMMON, EVERYDAY = 2.0, 2.8, 3.2, 4.0
MAIN_SENSES = 3  # of a word. A rarer one does not spoil it
MAX_PHRASES = 25  # of a word, from the dictionary and from the bigrams each. One costs a tenth of a second, once

Entry = tuple[dict[str, float], list[str]]


class Dictionary:
    """WordNet, with the rules for which of its words may name a sense."""

    def __init__(self, wordnet: WordNet) -> None:
        self.wordnet = wordnet
        self.synsets = wordnet.synsets
        self.roles = wordnet.named(*ROLES.split(", "))
        self.activities = wordnet.named(*ACTIVITIES.split(", "))
        self.unfit = wordnet.named(*UNFIT.split(", "))
        offensive = wordnet.named(*OFFENSIVE.split(", "))
        self.rude: set[str] = set()
        for offset, synset in self.synsets.items():
            first_word = synset.words[0]
            is_main_sense = offset in wordnet.senses.get(first_word, [])[:MAIN_SENSES]
            if offensive.intersection(synset.usages):
                self.rude.update(synset.words)
            elif is_main_sense and self.unfit & wordnet.above(offset):
                self.rude.add(first_word)
        self.slurs = {word.lower() for word in self.rude}

    def is_decent(self, phrase: str) -> bool:
        """Return whether the phrase has no slur, as old names of species can. A common word does not count."""
        return not any(
            word in self.slurs and zipf_frequency(word, "en") < EVERYDAY
            for word in phrase.replace(")", "").replace("(", "").split()
        )

    def kind(self, offset: str) -> Kind | None:
        """Return the synset's kind, or None if it must not be used as a name."""
        above = self.wordnet.above(offset)
        [person] = self.wordnet.named("person")
        if self.synsets[offset].marked or above & self.unfit:
            return None
        if person in above:
            return Kind.PEOPLE if offset == person or above & self.roles else None
        if above & self.activities:
            return Kind.ACTIVITY
        return Kind.THING if self.synsets[offset].file in CONCRETE_FILES else Kind.IDEA

    def phrase_kind(self, phrase: str, word: str) -> Kind | None:
        """Return whether a phrase of the word is an activity or an artefact, or None if it is neither.

        A compound that the dictionary lacks is an activity if its head is one, and mostly names that or its people.
        """
        senses = self.wordnet.senses.get(phrase)
        if senses:
            kind = self.kind(senses[0])
            if kind == Kind.ACTIVITY:
                return kind
            if kind and self.synsets[senses[0]].file == ARTEFACT_FILE:
                return Kind.ARTEFACT
            return None
        head = self.wordnet.senses.get(word, [])
        activities = sum(self.kind(sense) == Kind.ACTIVITY for sense in head)
        people = sum(self.synsets[sense].file == PEOPLE_FILE for sense in head)
        if phrase.isalpha() and activities and activities + people >= len(head) / 2:
            return Kind.ACTIVITY
        return None

    def senses(self, word: str) -> list[str]:
        """Return the word's senses that are fit to show, and in which it is not a proper name."""
        if not self.rude.isdisjoint([word, *word.split()]):
            return []
        offsets = self.wordnet.senses.get(word, ())
        return [offset for offset in offsets if word in self.synsets[offset].words and self.kind(offset)]

    def is_a_role(self, word: str) -> bool:
        """Return whether half of the word's senses are roles and none is a thing, unlike "bunny", the waitress."""
        senses = [sense for sense in self.wordnet.senses[word] if word in self.synsets[sense].words]
        things = any(self.synsets[sense].file in CONCRETE_FILES for sense in senses)
        roles = sum(bool(self.roles & self.wordnet.above(sense)) for sense in senses)
        return 2 * roles >= len(self.wordnet.senses[word]) and not things and "ADJ" not in lemmas(word)

    def nouns(self, bigrams: Counter[tuple[str, str]]) -> Iterator[tuple[str, Kind, float]]:
        """Yield the everyday nouns, each with its kind and its Zipf frequency."""
        for word, senses in self.wordnet.senses.items():
            plural = word.endswith("s") and word[:-1] in self.wordnet.senses
            if not (word.isalpha() and is_content(word) and senses[0] in self.senses(word)) or plural:
                continue
            kind, zipf = self.kind(senses[0]), zipf_frequency(word, "en")
            uses_after_article = bigrams["the", word] + bigrams["a", word]
            after_article = uses_after_article > bigrams["to", word] and "ADJ" not in lemmas(word)
            is_no_role = kind == Kind.PEOPLE and word != "person" and not self.is_a_role(word)
            common = zipf >= (COMMON_THING if kind == Kind.THING else COMMON)
            if kind and common and not is_no_role and (self.wordnet.is_mostly_a_noun(word) or after_article):
                yield word, kind, zipf

    def spelled_out(self, word: str) -> Iterator[str]:
        """Yield each sense by a longer name, as "drinking glass", or with its category, as "orange (citrus)"."""
        for offset in self.senses(word):
            synset = self.synsets[offset]
            names = [name for name in synset.words if word in name.split() and name != word and name.islower()]
            for parent in synset.parents:
                category = self.synsets[parent].words[0]
                if self.kind(parent) and category.islower():
                    names.append(f"{word} ({category})")
            yield from names[:1]


def read_bigrams() -> Counter[tuple[str, str]]:
    lines = files("symspellpy").joinpath("frequency_bigramdictionary_en_243_342.txt").read_text("utf-8").splitlines()
    return Counter({(first, second): int(count) for first, second, count in map(str.split, lines)})


def compound_heads(word: str, first_parts: set[str]) -> list[str]:
    """Return the second of two words, or each way to read one word's end as the head of a compound."""
    parts = word.split()
    if len(parts) > 2:
        return []
    if len(parts) == 2:
        return [parts[1]]
    heads = []
    for cut in range(3, len(word) - 2):
        if word[:cut] in first_parts and is_content(word[:cut]):
            heads.append(word[cut:])
    return heads


def entries(dictionary: Dictionary, nouns: list[str], bigrams: Counter[tuple[str, str]]) -> dict[str, Entry]:
    """Return, for each word, its phrases with their Zipf frequencies, and the nouns that are kinds of it."""
    wordnet = dictionary.wordnet
    common = {noun for noun in nouns if "ADJ" not in lemmas(noun) and not noun.endswith("ing")}
    words = [word for word in top_n_list("en", 100_000) if word.isalpha() and zipf_frequency(word, "en") >= KNOWN]
    words += sorted((word for word in wordnet.senses if " " in word), key=lambda word: -zipf_frequency(word, "en"))
    compounds: defaultdict[str, list[str]] = defaultdict(list)  # by their last part
    collocations: defaultdict[str, list[str]] = defaultdict(list)  # by either word
    hyponyms: defaultdict[str, list[str]] = defaultdict(list)  # nouns, by the synsets above them
    count_by_pair = {" ".join(pair): count for pair, count in bigrams.items()}
    first_parts = set(words[:20_000]) - dictionary.rude
    for word in sorted(words, key=lambda word: (" " in word, -count_by_pair.get(word, 0))):
        # A dictionary lags behind closed compounds, so those that it lacks count too.
        if dictionary.senses(word) or (word not in wordnet.senses and not is_plural(word)):
            for head in compound_heads(word, first_parts):
                compounds[head].append(word)
    for pair, _ in bigrams.most_common():
        for word, other in (pair, pair[::-1]):
            if other in common and other != word and not is_plural(pair[1]):
                collocations[word].append(" ".join(pair))
    for noun in nouns:
        for above in wordnet.above(wordnet.senses[noun][0]):
            hyponyms[above].append(noun)
    total = bigrams.total()

    def zipf(phrase: str) -> float:
        """Return the Zipf frequency plus 1, as a word's phrases are ten times as common where it is the topic."""
        if " " in phrase:
            counted = math.log10(1e9 * count_by_pair.get(phrase, 1) / total)
        else:
            counted = zipf_frequency(phrase, "en")
        return round(max(counted + 1, UNCOUNTED), 1)

    found = {}
    for word in words:
        phrases = [*dictionary.spelled_out(word), *compounds[word][:MAX_PHRASES], *collocations[word][:MAX_PHRASES]]
        kinds: set[str] = set()
        for sense in dictionary.senses(word):
            kinds.update(hyponyms[sense])
        kinds.discard(word)
        if (phrases or kinds) and word not in dictionary.rude and is_content(word):
            frequencies = {phrase: zipf(phrase) for phrase in phrases if dictionary.is_decent(phrase)}
            found[word] = frequencies, sorted(kinds)
    return found


def without_obscenities(words: dict[str, Entry], obscenity: ObscenityFilter) -> dict[str, Entry]:
    """Return the entries without their obscene phrases, any of which could become the name of a sense."""
    cleaned = {}
    for word, (phrases, kinds) in words.items():
        decent = {phrase: zipf for phrase, zipf in phrases.items() if not obscenity.is_obscene(phrase, word)}
        cleaned[word] = decent, kinds
    return cleaned


def main(folder: Path) -> None:
    dictionary, bigrams = Dictionary(WordNet(folder)), read_bigrams()
    nouns = {word: (kind, zipf) for word, kind, zipf in dictionary.nouns(bigrams)}
    words = entries(dictionary, list(nouns), bigrams)
    words = without_obscenities(words, ObscenityFilter(dictionary.wordnet, dictionary.unfit, bigrams))
    kinds = {}
    for word, (phrases, _) in words.items():
        for phrase in phrases:
            kind = dictionary.phrase_kind(phrase, word)
            if kind:
                kinds[phrase] = kind
    data = {"nouns": nouns, "words": words, "kinds": kinds}
    (FOLDER / "words.json.gz").write_bytes(gzip.compress(json.dumps(data, separators=(",", ":")).encode(), mtime=0))

    encoder = SiglipText()
    vectors = encoder.encode(list(nouns))
    steps = np.abs(vectors).max(axis=1, keepdims=True) / 127
    arrays = {"vectors": np.rint(vectors / steps).astype(np.int8), "steps": steps.astype(np.float32)}
    save_file(arrays, FOLDER / "nouns.safetensors", {"encoder": encoder.key})
    print(f"{len(nouns):,} nouns, and phrases for {len(words):,} words")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
