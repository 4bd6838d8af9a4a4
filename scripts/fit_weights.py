"""Fits visdis/model/weights.json on labelled searches, and prints the figures with each keyword left out in turn.

python -m scripts.fit_weights FOLDER... [--write]

benchmarks/searches.py describes the folders.
"""

import argparse
import json
import shutil
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.offline import go_offline
from benchmarks.searches import UNSURE, Figures, Search, judge, line, majority, means, read_rows, read_searches
from scripts.icon_sample.results import RESULTS, sense_of_result
from scripts.regression import Choices, choices, joined, loss, regression
from visdis.model import clean, discover, names, tree
from visdis.model.arrays import Arrays, Floats, Mask, Rows
from visdis.model.match import FEWEST
from visdis.model.select import senses_of
from visdis.model.weights import BY_LOOK, Features, Weights
from visdis.params import Params
from visdis.pipeline import Pipeline
from visdis.pipeline.steps.groups import pictures_of
from visdis.pipeline.steps.names import first_free
from visdis.pipeline.workspace import make_request, open_pipeline

FEATURES = {
    "relevant": ("meaning", "rank", "text", "bias"),
    "relevant" + BY_LOOK: ("look", "bias"),
    "same": ("look", "contrast", "things", "kind", "caption", "bias"),
    "same" + BY_LOOK: ("look", "bias"),
    "different": ("things ratio", "words", "meaning gap", "caption least gap", "size", "bias"),
    "different" + BY_LOOK: ("look", "look gap", "size", "bias"),
    "member": ("meaning", "look", "rank", "text", "bias"),
    "member" + BY_LOOK: ("centre", "look", "bias"),
    "name": (
        *("score", "spread", "lead", "any picture"),
        *("frequency", "specific", "keyword", "related", "modifier", "bias"),
    ),
}
# The tree rests on a few forks a search, and its left-out figures are better with the stronger ridge.
RIDGES = {"relevant": 0.3, "same": 0.3, "different": 0.3, "member": 0.02, "name": 0.02}
ALPHAS = (0.6, 0.5, 0.7, 0.4, 0.8, 0.3, 0.2)
THINNED = 6  # copies of each search with some senses and pictures taken out, as labelled searches are scarce
PAIRS, NAMES = 600, 400  # of a search, and the best-scoring candidates for a sense, which is all that a fit needs
STRANGERS = 8  # results of each other keyword, which stand in for junk where a search has none labelled


@dataclass(frozen=True, eq=False)
class Example:
    """One search, measured."""

    search: Search
    pictures: discover.Pictures
    true: np.ndarray  # the sense of each seen result
    mean_picture: Floats
    strangers: tuple[Floats, ...] | None = None  # the looks and meanings of some of another keyword's results

    @cached_property
    def measured(self) -> tuple[Arrays, Features]:
        return self.pictures.measured(self.mean_picture)

    @property
    def labelled(self) -> Mask:
        return np.array([sense not in (None, UNSURE) for sense in self.true])

    def grown(self, weights: Weights) -> tree.Branch | None:
        return tree.grow(*self.measured, weights, self.pictures.is_named)

    def only(self, places: Rows) -> "Example":
        """With just these of its seen results."""
        old, rows = self.pictures, self.pictures.seen[places]
        assert old.meanings is not None and old.scores is not None and old.captions is not None
        pictures = discover.Pictures(
            old.looks[rows],
            np.arange(len(rows)),
            old.meanings[rows],
            old.phrases,
            old.scores[places],
            old.captions[places],
        )
        return replace(self, pictures=pictures, true=self.true[places])

    def thinned(self, rng: np.random.Generator) -> "Example":
        senses = sorted(set(self.true[self.labelled]))
        gone = {sense for sense in rng.permutation(senses)[1:] if rng.random() < 0.3}
        left = np.flatnonzero([sense not in gone and not (gone and sense == UNSURE) for sense in self.true])
        return self.only(np.sort(rng.permutation(left)[: max(15, int(len(left) * rng.uniform(0.4, 0.9)))]))


def relevant(example: Example, used: Sequence[str], _: Weights, by_look: bool) -> Iterator[Choices]:
    if example.search.has_junk:
        sure = example.true != UNSURE
        features = tree.picture_features(*example.measured)
        yield choices({name: features[name][sure, None] for name in features}, used, example.labelled[sure, None])


def same(example: Example, used: Sequence[str], _: Weights, by_look: bool) -> Iterator[Choices]:
    pairs = np.flatnonzero(example.labelled)[np.array(np.triu_indices(example.labelled.sum(), 1))]
    first, second = np.random.default_rng(0).permutation(pairs.T)[:PAIRS].T
    features = {name: cosines[first, second, None] for name, cosines in example.measured[0].items()}
    yield choices(features, used, (example.true[first] == example.true[second])[:, None])


def different(example: Example, used: Sequence[str], weights: Weights, by_look: bool) -> Iterator[Choices]:
    """A fork is as different as the share of the pairs across it that are."""
    alike, fit = ({"look": example.measured[0]["look"]}, {}) if by_look else example.measured
    rows = np.flatnonzero(weights.log_odds("relevant", tree.picture_features(alike, fit)) > 0)
    forks = tree.link(weights.log_odds("same", alike), rows).walk() if len(rows) >= FEWEST else ()
    for fork in (fork for fork in forks if fork.parts):
        first, second = (example.true[part.rows[example.labelled[part.rows]]] for part in fork.parts)
        if len(first) and len(second):
            share, size = (first[:, None] != second).mean(), min(len(first), len(second)) / len(example.true)
            answers = np.array([[True], [False]])
            counts = np.sqrt(size) * np.array([share, 1 - share])
            yield choices(tree.fork_features(alike, fork), used, answers, counts)


def member(example: Example, used: Sequence[str], weights: Weights, by_look: bool) -> Iterator[Choices]:
    pictures = example.pictures
    if bags := senses_of(example.grown(weights), Params()):
        classes = clean.describe(pictures.looks, pictures.meanings, bags, bags, pictures.phrases)
        features = clean.member_features(classes, pictures.looks, pictures.meanings, weights.mean_picture)
        meant = np.array([majority(example.true[rows]) or "" for rows in bags], object)
        # What the tree has missed or made up is not this regression's to mend.
        sure = (example.true != UNSURE) & (~example.labelled | np.isin(example.true, meant))
        right = example.true[sure, None] == meant
        yield choices({name: values[sure] for name, values in features.items()}, used, right)
        if example.strangers and not example.search.has_junk:
            looks, meanings = example.strangers
            features = clean.member_features(classes, looks, meanings, weights.mean_picture)
            yield choices(features, used, np.zeros((len(looks), len(bags)), bool))


def name(example: Example, used: Sequence[str], weights: Weights, by_look: bool) -> Iterator[Choices]:
    """No name is right for a search's junk."""
    phrases, scores = example.pictures.phrases, example.pictures.scores
    assert phrases and scores is not None
    held = {sense: scores[example.true == sense] for sense in dict.fromkeys(example.true) if sense != UNSURE}
    for sense, own in held.items():
        others = np.array([some.mean(axis=0) for other, some in held.items() if other not in (sense, None)])
        allowed, profile = np.flatnonzero(names.may_name(phrases, own)), own.mean(axis=0)
        best = allowed[np.argsort(-profile[allowed])[:NAMES]]
        called = (names.as_name(phrases, at, profile) for at in best)
        right = np.array([[bool(sense) and example.search.is_right(each, sense, 0) for each in called]])
        features = names.name_features(phrases, own, others, weights.mean_picture)
        if right.any() or not sense:
            yield choices({each: values[best] for each, values in features.items()}, used, right)


QUESTIONS: dict[str, Callable[[Example, Sequence[str], Weights, bool], Iterator[Choices]]] = {
    each.__name__: each for each in (relevant, same, different, member, name)
}


def fit(examples: Sequence[Example]) -> tuple[Weights, dict[str, Weights]]:
    """The weights for all keywords, and by keyword those that were fitted without it."""
    rng, mean_picture = np.random.default_rng(0), examples[0].mean_picture
    copies = {example: [example, *(example.thinned(rng) for _ in range(THINNED))] for example in examples}
    whole: dict[str, dict[str, float]] = {}
    without: dict[str, dict[str, dict[str, float]]] = {example.search.keyword: {} for example in examples}
    for title, used in FEATURES.items():
        question, asked = QUESTIONS[title.removesuffix(BY_LOOK)], {}
        for example, some in copies.items():
            weights, some = Weights(whole, mean_picture), some[:1] if question in (same, name) else some
            if found := list(chain(*(question(each, used, weights, title.endswith(BY_LOOK)) for each in some))):
                asked[example] = joined(found)
        ridge, left_out = RIDGES[question.__name__], 0.0
        best = regression(list(asked.values()), ridge)
        whole[title] = dict(zip(used, best.round(3).tolist(), strict=True))
        for keyword, regressions in without.items():
            others = [some for example, some in asked.items() if example.search.keyword != keyword]
            rest = regression(others, ridge, best)
            regressions[title] = dict(zip(used, rest.tolist(), strict=True))
            left_out += loss([some for example, some in asked.items() if example.search.keyword == keyword], rest)[0]
        print(f"{title:18} log loss {left_out / len(asked):.3f} left out  {whole[title]}", flush=True)
    return Weights(whole, mean_picture), {keyword: Weights(each, mean_picture) for keyword, each in without.items()}


def figures(example: Example, weights: Weights, bags: Sequence[Rows]) -> tuple[Figures, list[str]]:
    """As a run would give them on the results alone, but for DMIL's say."""
    pictures = example.pictures
    assert pictures.phrases and pictures.scores is not None
    found: list[str] = []
    if not bags:
        return judge(example.search, list(example.true), [], [None] * len(example.true)), []
    profiles = np.array([pictures.scores[rows].mean(axis=0) for rows in bags])
    for place, rows in enumerate(bags):
        ranked = names.ranked_names(pictures.phrases, pictures.scores[rows], np.delete(profiles, place, 0), weights, 20)
        found.append(first_free(ranked, found) if len(bags) > 1 else example.search.keyword)
    classes = clean.describe(pictures.looks, pictures.meanings, bags, bags, pictures.phrases)
    chances = clean.probabilities(clean.log_odds(classes, pictures.looks, pictures.meanings, weights))
    answers = [found[row.argmax()] if row.max() >= Params.strictness else None for row in chances]
    return judge(example.search, list(example.true), found, answers), found


def sample_searches(pipeline: Pipeline) -> Iterator[Search]:
    """Few labelled searches have captions or drawings, so the sample joins them."""
    for keyword in RESULTS:
        hits = pipeline.context(make_request(pipeline, keyword)).searcher.results(Params.results)
        truth = {Path(hit.file).name: sense for hit in hits if (sense := sense_of_result(keyword, hit.title))}
        yield Search("sample", keyword, "sample", truth, has_junk=True)


def without_queries(searches: Iterable[Search], scratch: Path) -> Iterator[Search]:
    """Those that have queries, as folders of their own results. Else the text is left to part what pictures must."""
    for place, search in enumerate(each for each in searches if each.has_junk):
        rows = [row for row in read_rows(Path(search.source)) if row["keyword"] == search.keyword]
        own = [Path(search.source).parent / row["file"] for row in rows if row["query"] == search.keyword]
        if len(own) < len(rows):
            (folder := scratch / str(place)).mkdir()
            copies = {file: folder / f"{rank}{file.suffix}" for rank, file in enumerate(own)}
            for file, copy in copies.items():
                shutil.copy(file, copy)
            truth = {copy.name: search.truth[file.name] for file, copy in copies.items() if file.name in search.truth}
            yield replace(search, folder=f"{search.folder} bare", source=str(folder), truth=truth)


def measure(pipeline: Pipeline, searches: Iterable[Search]) -> list[Example]:
    examples = []
    for search in searches:
        request = make_request(pipeline, search.keyword, search.source, top_n=2)
        analysis = pipeline.distinguish(pipeline.context(request))
        pictures = pictures_of(analysis.index, analysis.evidence.vectors, analysis.results, analysis.meanings)
        true = search.senses(analysis.index.pictures[row].hit.file for row in pictures.seen)
        examples.append(Example(search, pictures, np.array(true, object), np.zeros(0)).only(np.arange(len(true))))
    photos = [example.pictures.meanings for example in examples if example.search.source != "sample"]
    mean_picture = np.mean([meanings.mean(axis=0) for meanings in photos if meanings is not None], axis=0)
    for place, example in enumerate(examples):
        others = [e.pictures for e in examples if e.search.folder == example.search.folder and e is not example]
        strangers = [(p.looks[:STRANGERS], p.meanings[:STRANGERS]) for p in others if p.meanings is not None]
        pooled = tuple(map(np.concatenate, zip(*strangers, strict=True))) or None
        examples[place] = replace(example, mean_picture=mean_picture, strangers=pooled)
    return examples


def report(examples: Sequence[Example], without: dict[str, Weights]) -> None:
    default, best = defaultdict(list), defaultdict(list)
    for example in examples:
        grown = example.grown(weights := without[example.search.keyword])
        cuts = (senses_of(grown, Params(alpha=alpha)) for alpha in ALPHAS)
        tried = [figures(example, weights, bags) for bags in {tuple(map(len, bags)): bags for bags in cuts}.values()]
        default[example.search.folder].append(tried[0][0])
        best[example.search.folder].append(
            max((each for each, _ in tried), key=lambda each: each["sense F1"] + each["ACA"])
        )
        print(line(example.search.keyword, tried[0][0]), tried[0][1], flush=True)
    print("\nMeans, each keyword left out of the fit:")
    for folder, each in default.items():
        at_best = line("", means(best[folder])).strip()
        print(f"{line(folder, means(each))}  of {len(each)} keywords   at the best α: {at_best}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--write", action="store_true", help="replace the shipped weights")
    args = parser.parse_args()
    go_offline()
    pipeline, searches = open_pipeline(), list(chain(*map(read_searches, args.folders)))
    with TemporaryDirectory() as scratch:
        bare = without_queries(searches, Path(scratch))
        examples = measure(pipeline, chain(searches, bare, sample_searches(pipeline)))
    weights, without = fit(examples)
    report(examples, without)
    if args.write:
        regressions = json.dumps(weights.regressions, indent=2)
        mean_picture = json.dumps(weights.mean_picture.astype(float).round(4).tolist())
        file = Path(tree.__file__).with_name("weights.json")
        file.write_text(f'{{"regressions": {regressions},\n"mean_picture": {mean_picture}}}\n', encoding="utf-8")


if __name__ == "__main__":
    main()
