"""Builds visdis/vocabulary/ from WordNet 3.0: the things that words name, and SigLIP's vector of each common noun.

apt install wordnet-base wordnet-sense-index && pip install wordfreq
python scripts/make_vocabulary.py /usr/share/wordnet
"""

import gzip
import json
import sys
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file
from wordfreq import zipf_frequency

from visdis.encoders.siglip import SiglipText
from visdis.sources.queries.vocabulary import FOLDER

# WordNet's files of animals, artefacts, body parts, food, natural objects, plants and substances.
CONCRETE_FILES = {5, 6, 8, 13, 17, 20, 27}
# What else a picture can show, as (word, sense number). Other people are left out: looks should not label them.
VISIBLE = [
    *(("animal", 1), ("plant", 2), ("food", 1), ("color", 1), ("shape", 2), ("symbol", 1), ("logo", 1), ("cartoon", 1)),
    *(("sport", 1), ("athlete", 1), ("performer", 1), ("imaginary being", 1), ("atmospheric phenomenon", 1)),
    *(("visual signal", 1), ("sign", 2)),
]
UNFIT = ("reproductive organ", "erogenous zone", "mammary gland", "body waste")  # for a caption in a demo
FEWEST_KINDS = 3  # of a category. Without kinds, an everyday word is mostly something else: "classic", "facing"
COMMON, EVERYDAY = 2.8, 4.2  # Zipf frequencies: about once in 1.5 million words, and once in 60,000


@dataclass
class Synset:
    file: int
    words: list[str]
    parents: list[str]
    marked: bool  # as slang, an obscenity, a slur or a trade name; or one thing's proper name
    gloss: str


def read_synsets(folder: Path) -> dict[str, Synset]:
    synsets = {}
    for line in lines(folder / "data.noun"):
        head, _, gloss = line.partition(" | ")
        offset, file, _, count, *rest = head.split()
        words, pointers = rest[: 2 * int(count, 16) : 2], rest[2 * int(count, 16) + 1 :]
        parents = [target for kind, target in zip(pointers[::4], pointers[1::4], strict=True) if kind == "@"]
        # A mark on single words of a synset does not spoil the others.
        marked = any(
            kind == "@i" or (kind, ends) == (";u", "0000")
            for kind, ends in zip(pointers[::4], pointers[3::4], strict=True)
        )
        synsets[offset] = Synset(int(file), [word.replace("_", " ") for word in words], parents, marked, gloss)
    return synsets


def lines(file: Path) -> list[str]:
    return [line for line in file.read_text(encoding="ascii").splitlines() if not line.startswith(" ")]


def main(folder: Path) -> None:
    synsets = read_synsets(folder)
    senses = {f[0].replace("_", " "): f[-int(f[2]) :] for f in map(str.split, lines(folder / "index.noun"))}
    tagged: defaultdict[str, Counter[str]] = defaultdict(Counter)  # in SemCor, by part of speech
    for key, _, _, count in map(str.split, lines(folder / "index.sense")):
        tagged[key.partition("%")[0]][key.partition("%")[2][0]] += int(count)

    def lineage(offset: str) -> list[str]:
        return list(
            dict.fromkeys([offset, *(above for parent in synsets[offset].parents for above in lineage(parent))])
        )

    roots = {senses[word][number - 1] for word, number in VISIBLE}
    hidden = {senses[word][0] for word in UNFIT}
    visible = [
        offset
        for offset, synset in synsets.items()
        if not (synset.marked or hidden.intersection(lineage(offset)))
        and (synset.file in CONCRETE_FILES or roots.intersection(lineage(offset)))
    ]
    number = {offset: place for place, offset in enumerate(visible)}
    offensive = {senses[word][0] for word in ("obscenity", "ethnic slur", "disparagement")} | {senses["obscenity"][1]}
    rude = {
        w
        for line in lines(folder / "data.noun")
        if any(f";u {o}" in line for o in offensive)
        for w in synsets[line[:8]].words
    }

    def names_a_thing(word: str) -> bool:
        """Mostly a noun, in the singular, and its first sense can be seen."""
        uses, first = tagged[word], senses[word][0]
        plain = word.isalpha() and (len(word) > 3 or (len(word) == 3 and uses["1"])) and word not in rude
        singular = not (word.endswith("s") and word[:-1] in senses)
        return bool(
            plain and singular and 3 * uses["1"] >= uses.total() and first in number and word in synsets[first].words
        )

    kinds = Counter(above for offset in visible for above in lineage(offset)[1:])

    def is_category(word: str) -> bool:
        first = senses[word][0]
        everyday = zipf_frequency(word, "en") >= EVERYDAY and kinds[first] >= FEWEST_KINDS
        return (word, 1) in VISIBLE or (everyday and senses["sport"][0] not in lineage(first))  # riding is no thing

    nouns = [word for word in senses if names_a_thing(word) and zipf_frequency(word, "en") >= COMMON]
    # Where WordNet calls several kinds of a thing breeds, all of its kinds are.
    bred = Counter(p for s in synsets.values() if "breed" in s.gloss.split() for p in s.parents)
    data = {
        "synsets": [
            [
                [word for word in synsets[offset].words if word.islower() and word not in rude],
                [number[parent] for parent in synsets[offset].parents if parent in number],
                bred[offset] > 1,
            ]
            for offset in visible
        ],
        "nouns": {word: number[senses[word][0]] for word in nouns},
        "categories": [word for word in nouns if is_category(word)],
    }
    FOLDER.mkdir(exist_ok=True)
    (FOLDER / "wordnet.json.gz").write_bytes(gzip.compress(json.dumps(data, separators=(",", ":")).encode(), mtime=0))

    encoder = SiglipText()
    vectors = encoder.encode(nouns)
    steps = np.abs(vectors).max(axis=1, keepdims=True) / 127
    arrays = {"vectors": np.rint(vectors / steps).astype(np.int8), "steps": steps.astype(np.float32)}
    save_file(arrays, FOLDER / "nouns.safetensors", {"encoder": encoder.key})
    print(f"{len(visible):,} synsets, {len(nouns):,} nouns, {len(data['categories'])} of them categories")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
