"""What is measured about a keyword before any sense is chosen."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from visdis.model.arrays import Floats, Rows
from visdis.model.corpus import Corpus
from visdis.model.evaluate import MIN_PICTURES_PER_LABEL
from visdis.model.fit import Method
from visdis.model.matches import Match, no_rows
from visdis.model.select import Evidence
from visdis.model.similarity import affinity
from visdis.types.picture import Labels, Picture, Skipped, Snapshot
from visdis.types.query import Query
from visdis.types.sense import Bag
from visdis.types.siglip import SiglipEmbeddings


@dataclass(frozen=True, eq=False)
class Index:
    """Pictures as the rows of one array. Exact and near duplicates share a row, so they count once."""

    pictures: tuple[Picture, ...]  # the first of each row
    whole: Floats  # (rows, d), of unit length
    row: Mapping[str, int]  # by picture id

    def rows(self, pictures: Iterable[Picture]) -> Rows:
        """Return the pictures' rows in their order, each once."""
        return np.array(list(dict.fromkeys(self.row[picture.id] for picture in pictures)), dtype=np.intp)

    def ids(self, rows: Rows) -> list[str]:
        """Return the id of the first picture of each row."""
        return [self.pictures[row].id for row in rows]


@dataclass(frozen=True, eq=False)
class QueryAnalysis:
    """A keyword's corpus with every candidate's θ and the top N's ρ, from which selection takes an instant."""

    snapshot: Snapshot
    model: str  # the features' key
    results: tuple[Picture, ...]  # the keyword's own
    queries: tuple[Query, ...]  # every candidate tried: the top N first, then by theta
    index: Index
    common: Floats  # what all the pictures share, taken out of `corpus.visual`
    corpus: Corpus  # whose rows are those of `index`
    method: Method
    matches: tuple[Match, ...]  # in the order of `queries`
    evidence: Evidence  # about the top N
    labels: Labels  # read by evaluation alone
    siglip: SiglipEmbeddings | None  # None with `meaning` off
    is_unknown_word: bool = False  # no lexicon, dictionary or other source knows the keyword
    unwanted: tuple[tuple[Picture, ...], ...] = ()  # the examples of each thing that the user ruled out
    discovered: int = 0  # candidates before the cap
    notice: str = ""  # what the source's terms ask us to show
    skipped: tuple[Skipped, ...] = ()
    reading: str = ""  # how a local source was understood
    deferred: bool = False  # whether some of the queries' pictures are left for an export to fetch
    warnings: tuple[str, ...] = ()
    unread_labels: str = ""  # a sentence on the labelled pictures that could not be read
    cross_validated: frozenset[str] = frozenset()  # the ids of the results that the user labelled, which stay in bags
    missing: tuple[str, ...] = ()  # sentences on what failed for a temporary reason

    @property
    def top(self) -> tuple[Query, ...]:
        """The candidates that are compared: the top N, and any that the user insists on."""
        return self.queries[: len(self.evidence.theta)]

    @property
    def exemplars(self) -> Rows:
        """The rows of the results that one of the top N won."""
        return np.concatenate([no_rows(), *(match.won for match in self.matches[: len(self.top)])])

    @property
    def held_out(self) -> Labels:
        """The labelled pictures that are in no bag."""
        return tuple(each for each in self.labels if each[0].id not in self.cross_validated)

    @property
    def tests(self) -> list[Picture]:
        """The labelled pictures."""
        return [picture for picture, _ in self.labels]

    @property
    def label_counts(self) -> Counter[str]:
        """The number of pictures with each label, in which copies count once."""
        label_by_row = {self.index.row[picture.id]: label for picture, label in self.labels}
        return Counter(label_by_row.values())

    @property
    def scored_labels(self) -> set[str]:
        """The labels with enough pictures, if there are two such. One alone would always be right."""
        enough = {label for label, count in self.label_counts.items() if count >= MIN_PICTURES_PER_LABEL}
        return enough if len(enough) > 1 else set()

    @property
    def label_warnings(self) -> tuple[str, ...]:
        """Sentences on what keeps labelled pictures from counting."""
        warnings = [self.unread_labels] if self.unread_labels else []
        counts = self.label_counts
        wanted = []
        for label, count in sorted(counts.items()):
            if count < MIN_PICTURES_PER_LABEL:
                wanted.append(f"{MIN_PICTURES_PER_LABEL - count} more as {label}")
        if len(counts) == 1:
            wanted.append(f"{MIN_PICTURES_PER_LABEL} of another sense")
        if wanted and self.scored_labels:
            warnings.append(f"ACA leaves out labels with too few pictures: label {' and '.join(wanted)}.")
        elif wanted:
            warnings.append(f"There are too few labels for an ACA: label {' and '.join(wanted)}.")
        return tuple(warnings)

    def spread(self, bag: Bag, most: int) -> list[Picture]:
        """Return up to `most` pictures from all over a bag's most typical three quarters, so that its variety shows."""
        ordered = self.typical_first(bag)
        stride = max(3 * len(ordered) // (4 * most), 1)
        return ordered[::stride][:most]

    def typical_first(self, bag: Bag) -> list[Picture]:
        """Return a bag's pictures, those most similar to the others first."""
        closeness = affinity(self.corpus.visual, self.index.rows(bag.pictures))
        return sorted(bag.pictures, key=lambda picture: -closeness[self.index.row[picture.id]])
