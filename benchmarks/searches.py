"""Scores visdis on folders of labelled searches, which may be your own.

python -m benchmarks.searches FOLDER... [--alpha 0.5]

A folder holds its pictures and these tables:

  results.csv  keyword, query, rank, file. Rows whose query is the keyword are its own results
  truth.csv    keyword, file, sense. A result that is not listed is junk, and the sense "?" is not scored
  names.csv    keyword, sense, words. Optional: a right name adds one of these words, or else one of the sense's

With captions.csv (file, caption) in place of results.csv, a result that is not listed is not scored.
"""

import argparse
import csv
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import mean

from benchmarks.offline import go_offline
from visdis.model.matches import MIN_RESULTS_PER_SENSE
from visdis.pipeline.workspace import make_request, open_pipeline
from visdis.sources.queries.english import singular, words
from visdis.types import Picture

UNSURE = "?"
Figures = dict[str, float]


@dataclass(frozen=True)
class Search:
    """One keyword of a labelled folder."""

    folder: str
    keyword: str
    source: str
    truth: Mapping[str, str]  # by the file's name
    names: Mapping[str, set[str]] = field(default_factory=dict)  # by sense
    has_junk: bool = False  # whether a result that the truth does not list is junk, or just not labelled

    def senses(self, files: Iterable[str]) -> list[str | None]:
        """Return each file's true sense, or None for junk. A sense with too few files to be found is UNSURE."""
        unlisted = None if self.has_junk else UNSURE
        given = [self.truth.get(Path(file).name, unlisted) for file in files]
        counts = Counter(given)
        return [sense if counts[sense] >= MIN_RESULTS_PER_SENSE else UNSURE for sense in given]

    def senses_by_id(self, pictures: Sequence[Picture]) -> dict[str, str | None]:
        """Return `senses` of the pictures, by their ids."""
        senses = self.senses(picture.hit.file for picture in pictures)
        return {picture.id: sense for picture, sense in zip(pictures, senses, strict=True)}

    def is_right(self, name: str, sense: str, senses: int) -> bool:
        """Return whether a name fits a true sense. The bare keyword fits if it has only one sense."""
        added_words = _singular_words(name) - _singular_words(self.keyword)
        if not added_words:
            return senses == 1
        right_words = self.names.get(sense, _singular_words(sense))
        return bool(added_words & right_words)


def _singular_words(text: str) -> set[str]:
    return set(map(singular, words(text)))


def read_rows(table: Path) -> list[dict[str, str]]:
    if not table.exists():
        return []
    return list(csv.DictReader(table.read_text(encoding="utf-8-sig").splitlines()))


def read_searches(folder: Path) -> Iterator[Search]:
    truth, names = read_rows(folder / "truth.csv"), read_rows(folder / "names.csv")
    if not truth:
        raise SystemExit(f"{folder} has no truth.csv, or an empty one.")
    is_ranked = (folder / "results.csv").exists()
    source = folder / ("results.csv" if is_ranked else "captions.csv")
    truth_by_keyword: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for row in truth:
        truth_by_keyword[row["keyword"]][Path(row["file"]).name] = row["sense"]
    names_by_keyword: defaultdict[str, dict[str, set[str]]] = defaultdict(dict)
    for row in names:
        names_by_keyword[row["keyword"]][row["sense"]] = _singular_words(row["words"])
    for keyword, sense_by_file in truth_by_keyword.items():
        yield Search(folder.name, keyword, str(source), sense_by_file, names_by_keyword[keyword], has_junk=is_ranked)


def majority(senses: Iterable[str | None]) -> str | None:
    """Return what more than half of some pictures show: a sense, UNSURE, or else None."""
    counts = Counter(senses)
    if 2 * counts[UNSURE] <= counts.total():
        del counts[UNSURE]
    for sense, count in counts.items():
        if 2 * count > counts.total():
            return sense
    return None


def judge(search: Search, true: Sequence[str | None], found: Sequence[str], answers: Sequence[str | None]) -> Figures:
    """Score the senses that were found, given each result's true sense and the sense that it was sorted into.

    A found sense stands for what most of its results show. Of two that stand for the same, the larger one counts.
    """
    contents: defaultdict[str | None, list[str | None]] = defaultdict(list)
    for sense, answer in zip(true, answers, strict=True):
        contents[answer].append(sense)
    true_senses = set(true) - {None, UNSURE}
    found_count = 0
    name_by_sense = {}
    for name in sorted(found, key=lambda name: len(contents[name])):
        sense = majority(contents[name])
        if sense != UNSURE:
            found_count += 1
        if sense and sense in true_senses:
            name_by_sense[sense] = name

    is_right: defaultdict[Hashable, list[bool]] = defaultdict(list)
    for sense, answer in zip(true, answers, strict=True):
        if not sense:
            is_right[sense].append(answer is None)
        elif sense != UNSURE:
            is_right[sense].append(answer == name_by_sense.get(sense, UNSURE))
    figures = {
        "sense F1": 2 * len(name_by_sense) / max(found_count + len(true_senses), 1),
        "ACA": mean(map(mean, is_right.values())),
    }
    if search.names:
        well_named = sum(search.is_right(name, sense, len(true_senses)) for sense, name in name_by_sense.items())
        figures["named"] = well_named / len(true_senses)
    return figures


def means(figures: Sequence[Figures]) -> Figures:
    averages = {}
    for name in figures[0]:
        averages[name] = mean(each[name] for each in figures if name in each)
    return averages


def line(title: str, figures: Figures) -> str:
    return f"{title:14}" + "  ".join(f"{name} {value:.3f}" for name, value in figures.items())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--alpha", type=float, default=0.6)
    args = parser.parse_args()
    go_offline()
    pipeline = open_pipeline()
    for folder in args.folders:
        figures = []
        for search in read_searches(folder):
            result = pipeline.run(make_request(pipeline, search.keyword, search.source, alpha=args.alpha))
            true = search.senses(each.picture.hit.file for each in result.results)
            figures.append(judge(search, true, result.names, [each.sense for each in result.results]))
            print(line(search.keyword, figures[-1]), result.names, flush=True)
        print(line(folder.name, means(figures)), end="\n\n")


if __name__ == "__main__":
    main()
