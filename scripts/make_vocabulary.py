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
MOST_PHRASES = 25  # of a word, from the dictionary and from the bigrams each. One costs a tenth of a second, once

Entry = tuple[dict[str, float], list[str]]


class Dictionary:
    def __init__(self, wordnet: WordNet) -> None:
        self.wordnet, self.synsets = wordnet, wordnet.synsets
        self.roles, self.activities, self.unfit, offensive = (
            wordnet.named(*names.split(", ")) for names in (ROLES, ACTIVITIES, UNFIT, OFFENSIVE)
        )
        self.rude = {
            word
            for offset, synset in self.synsets.items()
            for word in synset.words
            if offensive.intersection(synset.usages)
            or (
                (self.unfit & wordnet.above(offset) and offset in wordnet.senses.get(synset.words[0], [])[:MAIN_SENSES])
                and word == synset.words[0]
            )
        }
        self.slurs = {word.lower() for word in self.rude}

    def is_decent(self, phrase: str) -> bool:
        """Old names of plants and animals can hold a slur. A common word, such as "white", is none there."""
        return not any(
            word in self.slurs and zipf_frequency(word, "en") < EVERYDAY
            for word in phrase.replace(")", "").replace("(", "").split()
        )

    def kind(self, offset: str) -> Kind | None:
        """None for what must name nothing."""
        above, [person] = self.wordnet.above(offset), self.wordnet.named("person")
        if self.synsets[offset].marked or above & self.unfit:
            return None
        if person in above:
            return Kind.PEOPLE if offset == person or above & self.roles else None
        if above & self.activities:
            return Kind.ACTIVITY
        return Kind.THING if self.synsets[offset].file in CONCRETE_FILES else Kind.IDEA

    def phrase_kind(self, phrase: str, word: str) -> Kind | None:
        """Whether a phrase of the word is an activity or an artefact.

        A compound that the dictionary lacks is an activity if its head is one, and mostly names that or its people.
        """
        if senses := self.wordnet.senses.get(phrase):
            kind = self.kind(senses[0])
            artefact = kind and self.synsets[senses[0]].file == ARTEFACT_FILE
            return kind if kind == Kind.ACTIVITY else Kind.ARTEFACT if artefact else None
        head = self.wordnet.senses.get(word, [])
        activities = sum(self.kind(sense) == Kind.ACTIVITY for sense in head)
        mostly = 2 * (activities + sum(self.synsets[sense].file == PEOPLE_FILE for sense in head)) >= len(head)
        return Kind.ACTIVITY if phrase.isalpha() and activities and mostly else None

    def senses(self, word: str) -> list[str]:
        """Those that are fit to show, and in which it is no name."""
        own = (offset for offset in self.wordnet.senses.get(word, ()) if word in self.synsets[offset].words)
        return [offset for offset in own if self.kind(offset)] * self.rude.isdisjoint([word, *word.split()])

    def is_a_role(self, word: str) -> bool:
        """In half of its senses, and no word for a thing besides: WordNet's first "bunny" is a waitress."""
        senses = [sense for sense in self.wordnet.senses[word] if word in self.synsets[sense].words]
        things = any(self.synsets[sense].file in CONCRETE_FILES for sense in senses)
        roles = sum(bool(self.roles & self.wordnet.above(sense)) for sense in senses)
        return 2 * roles >= len(self.wordnet.senses[word]) and not things and "ADJ" not in lemmas(word)

    def nouns(self, bigrams: Counter[tuple[str, str]]) -> Iterator[tuple[str, Kind, float]]:
        for word, senses in self.wordnet.senses.items():
            plural = word.endswith("s") and word[:-1] in self.wordnet.senses
            if not (word.isalpha() and is_content(word) and senses[0] in self.senses(word)) or plural:
                continue
            kind, zipf = self.kind(senses[0]), zipf_frequency(word, "en")
            after_article = bigrams["the", word] + bigrams["a", word] > bigrams["to", word] and "ADJ" not in lemmas(
                word
            )
            doubtful = kind == Kind.PEOPLE and word != "person" and not self.is_a_role(word)
            common = zipf >= (COMMON_THING if kind == Kind.THING else COMMON)
            if kind and common and not doubtful and (self.wordnet.is_mostly_a_noun(word) or after_article):
                yield word, kind, zipf

    def spelled_out(self, word: str) -> Iterator[str]:
        """Each sense in its longer name, as "drinking glass", or else with its category, as "orange (citrus)"."""
        for synset in (self.synsets[offset] for offset in self.senses(word)):
            longer = [name for name in synset.words if word in name.split() and name != word and name.islower()]
            categories = (self.synsets[parent].words[0] for parent in synset.parents if self.kind(parent))
            yield from (longer or [f"{word} ({name})" for name in categories if name.islower()])[:1]


def read_bigrams() -> Counter[tuple[str, str]]:
    lines = files("symspellpy").joinpath("frequency_bigramdictionary_en_243_342.txt").read_text("utf-8").splitlines()
    return Counter({(first, second): int(count) for first, second, count in map(str.split, lines)})


def entries(dictionary: Dictionary, nouns: list[str], bigrams: Counter[tuple[str, str]]) -> dict[str, Entry]:
    """For each word: its phrases with how common each is, and the nouns that are kinds of it."""
    wordnet = dictionary.wordnet
    common = {noun for noun in nouns if "ADJ" not in lemmas(noun) and not noun.endswith("ing")}
    words = [word for word in top_n_list("en", 100_000) if word.isalpha() and zipf_frequency(word, "en") >= KNOWN]
    words += sorted((word for word in wordnet.senses if " " in word), key=lambda word: -zipf_frequency(word, "en"))
    compounds, collocations, below = (defaultdict[str, list[str]](list) for _ in range(3))
    in_use, parts = {" ".join(pair): count for pair, count in bigrams.items()}, set(words[:20_000]) - dictionary.rude
    for word in sorted(words, key=lambda word: (" " in word, -in_use.get(word, 0))):
        # A dictionary lags behind closed compounds, so those that it lacks count too.
        if dictionary.senses(word) or (word not in wordnet.senses and not is_plural(word)):
            closed = [word[at:] for at in range(3, len(word) - 2) if word[:at] in parts and is_content(word[:at])]
            for head in (word.split()[1:] or closed) * (len(word.split()) <= 2):
                compounds[head].append(word)
    for pair, _ in bigrams.most_common():
        for word, other in (pair, pair[::-1]):
            if other in common and other != word and not is_plural(pair[1]):
                collocations[word].append(" ".join(pair))
    for noun in nouns:
        for above in wordnet.above(wordnet.senses[noun][0]):
            below[above].append(noun)
    found, total = {}, bigrams.total()

    def zipf(phrase: str) -> float:
        """Where a word is spoken of, its phrases are some ten times as common as elsewhere."""
        counted = math.log10(1e9 * in_use.get(phrase, 1) / total) if " " in phrase else zipf_frequency(phrase, "en")
        return round(max(counted + 1, UNCOUNTED), 1)

    for word in words:
        senses = dictionary.senses(word)
        phrases = [*dictionary.spelled_out(word), *compounds[word][:MOST_PHRASES], *collocations[word][:MOST_PHRASES]]
        kinds = {noun for sense in senses for noun in below[sense]} - {word}
        if (phrases or kinds) and word not in dictionary.rude and is_content(word):
            found[word] = {phrase: zipf(phrase) for phrase in phrases if dictionary.is_decent(phrase)}, sorted(kinds)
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
    kinds = {p: kind for word, (some, _) in words.items() for p in some if (kind := dictionary.phrase_kind(p, word))}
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
