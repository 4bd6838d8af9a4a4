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

UNSURE = "?"
Figures = dict[str, float]


@dataclass(frozen=True)
class Search:
    folder: str
    keyword: str
    source: str
    truth: Mapping[str, str]  # by the file's name
    names: Mapping[str, set[str]] = field(default_factory=dict)  # by sense
    has_junk: bool = False  # whether a result that the truth does not list is junk, or just not labelled

    def senses(self, files: Iterable[str]) -> list[str | None]:
        """None for junk. A sense with too few of these pictures to be found is unsure."""
        given = [self.truth.get(Path(file).name, None if self.has_junk else UNSURE) for file in files]
        counts = Counter(given)
        return [sense if counts[sense] >= MIN_RESULTS_PER_SENSE else UNSURE for sense in given]

    def is_right(self, name: str, sense: str, senses: int) -> bool:
        """The bare keyword will do if it has one sense."""
        added = set(map(singular, words(name))) - set(map(singular, words(self.keyword)))
        return bool(added & self.names.get(sense, set(map(singular, words(sense))))) or (not added and senses == 1)


def read_rows(table: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(table.read_text(encoding="utf-8-sig").splitlines())) if table.exists() else []


def read_searches(folder: Path) -> Iterator[Search]:
    truth, names = read_rows(folder / "truth.csv"), read_rows(folder / "names.csv")
    if not truth:
        raise SystemExit(f"{folder} has no truth.csv, or an empty one.")
    source = folder / ("results.csv" if (folder / "results.csv").exists() else "captions.csv")
    for keyword in dict.fromkeys(row["keyword"] for row in truth):
        yield Search(
            folder.name,
            keyword,
            str(source),
            {Path(row["file"]).name: row["sense"] for row in truth if row["keyword"] == keyword},
            {row["sense"]: set(map(singular, words(row["words"]))) for row in names if row["keyword"] == keyword},
            has_junk=source.stem == "results",
        )


def majority(senses: Iterable[str | None]) -> str | None:
    """What more than half of some pictures show: a sense, UNSURE, or else None."""
    counts = Counter(senses)
    if 2 * counts[UNSURE] <= counts.total():
        del counts[UNSURE]
    return next((sense for sense, count in counts.items() if 2 * count > counts.total()), None)


def judge(search: Search, true: Sequence[str | None], found: Sequence[str], answers: Sequence[str | None]) -> Figures:
    """A found sense means what most of its pictures show. Of two that mean the same, the larger counts."""
    held = {name: [sense for sense, answer in zip(true, answers, strict=True) if answer == name] for name in found}
    meaning = {name: majority(held[name]) for name in sorted(found, key=lambda name: len(held[name]))}
    wanted, claimed = set(true) - {None, UNSURE}, sum(sense != UNSURE for sense in meaning.values())
    names = {sense: name for name, sense in meaning.items() if sense and sense in wanted}
    right: defaultdict[Hashable, list[bool]] = defaultdict(list)
    for sense, answer in zip(true, answers, strict=True):
        if sense != UNSURE:
            right[sense].append(answer == (names.get(sense, UNSURE) if sense else None))
    figures = {"sense F1": 2 * len(names) / max(claimed + len(wanted), 1), "ACA": mean(map(mean, right.values()))}
    if search.names:
        figures["named"] = sum(search.is_right(name, sense, len(wanted)) for sense, name in names.items()) / len(wanted)
    return figures


def means(figures: Sequence[Figures]) -> Figures:
    return {name: mean(each[name] for each in figures if name in each) for name in figures[0]}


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
