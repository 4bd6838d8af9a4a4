"""Fits visdis/model/weights.json on labelled searches, and prints the figures with each keyword left out in turn.

python -m scripts.fit_weights FOLDER... [--write]

benchmarks/searches.py describes the folders.
"""

import argparse
import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain
from pathlib import Path

import numpy as np

from benchmarks.offline import go_offline
from benchmarks.searches import Figures, judge, line, means, read_searches
from scripts.labelled_corpora import Example, measure_all
from scripts.regression import Questions, concatenate, fit_coefficients, loss_and_gradient
from scripts.training_data import REGRESSIONS, Regression, selected_senses, won_rows
from visdis.model import clean, weights
from visdis.model.fit import IMPROVED, Fit, fit
from visdis.model.naming import first_free, matched_positions, sense_names
from visdis.model.weights import Weights, fitted
from visdis.params import Params
from visdis.pipeline.workspace import open_pipeline

ALPHAS = (0.6, 0.5, 0.7, 0.4, 0.8, 0.3, 0.2)  # the default first
THINNED_COPIES = 6  # of each search, with some senses and pictures taken out, as labelled searches are scarce


def fit_weights(examples: Sequence[Example]) -> tuple[Weights, dict[str, Weights]]:
    """Return the weights for all keywords, and by keyword those that were fitted without it."""
    rng = np.random.default_rng(0)
    mean_picture = examples[0].corpus.mean_picture
    copies = {}
    for example in examples:
        copies[example] = [example.thinned(rng) for _ in range(THINNED_COPIES)]
    on_all = dict(fitted().regressions)  # the shipped ones serve until they are replaced
    without: dict[str, dict[str, dict[str, float]]] = {example.search.keyword: {} for example in examples}
    for regression in REGRESSIONS:
        data = _training_data(regression, copies, Weights(on_all, mean_picture))
        coefficients = fit_coefficients(list(data.values()), regression.ridge)
        on_all[regression.name] = regression.by_feature(coefficients)
        test_loss = 0.0
        for keyword, regressions in without.items():
            test = [data[example] for example in data if example.search.keyword == keyword]
            training = [data[example] for example in data if example.search.keyword != keyword]
            held_out_fit = fit_coefficients(training, regression.ridge, start=coefficients)
            regressions[regression.name] = regression.by_feature(held_out_fit)
            for questions in test:
                test_loss += loss_and_gradient(questions, held_out_fit)[0]
        mean_loss = test_loss / len(data)
        print(f"{regression.name:18} log loss {mean_loss:.3f} left out  {on_all[regression.name]}", flush=True)
    weights_without = {keyword: Weights(regressions, mean_picture) for keyword, regressions in without.items()}
    return Weights(on_all, mean_picture), weights_without


def _training_data(
    regression: Regression, copies: Mapping[Example, Sequence[Example]], earlier: Weights
) -> dict[Example, Questions]:
    """Return one regression's questions by search. `earlier` finds the candidates and senses to ask about."""
    data = {}
    for example, thinned in copies.items():
        versions = [example, *thinned] if regression.uses_thinned_copies else [example]
        questions: list[Questions] = []
        for version in versions:
            questions += regression.ask(version, regression.features, earlier)
        if questions:
            data[example] = concatenate(questions)
    return data


def figures(example: Example, found: Fit, params: Params, left_out: Weights) -> tuple[Figures, list[str]]:
    """Return the figures and the names that a run would give on the results alone, without DMIL."""
    corpus = example.corpus
    senses = selected_senses(found, params)
    names: list[str] = []
    for members in senses:
        rivals = [matched_positions(other) for other in senses if other is not members]
        names.append(first_free(sense_names(corpus, members, rivals, left_out, len(senses)), names))
    answers: list[str | None] = [None] * len(example.true_senses)
    if senses:
        bags = [won_rows(members) for members in senses]
        classes = clean.describe(corpus.visual, corpus.semantic, bags, bags, corpus.phrases)
        odds = clean.log_odds(classes, corpus.visual[corpus.sample], corpus.sample_semantic, left_out)
        for position, probabilities in enumerate(clean.probabilities(odds)):
            if probabilities.max() >= params.strictness:
                answers[position] = names[probabilities.argmax()]
    return judge(example.search, list(example.true_senses), names, answers), names


def report(examples: Sequence[Example], without: Mapping[str, Weights]) -> None:
    """Print each search's figures under the weights that were fitted without its keyword, and their means."""
    at_default, at_best = defaultdict(list), defaultdict(list)
    for example in examples:
        left_out = without[example.search.keyword]
        found = fit(example.corpus, Params(), IMPROVED, left_out)
        tried = [figures(example, found, Params(alpha=alpha), left_out) for alpha in ALPHAS]
        default, names = tried[0]
        group = (example.search.folder, "several senses" if example.sense_count > 1 else "one sense")
        at_default[group].append(default)
        best, _ = max(tried, key=lambda outcome: outcome[0]["sense F1"] + outcome[0]["ACA"])
        at_best[group].append(best)
        print(line(example.search.keyword, default), names, flush=True)
    print("\nMeans, each keyword left out of the fit:")
    for group, each in sorted(at_default.items()):
        print(f"{', '.join(group)} ({len(each)} keywords)")
        print(line("  at α 0.6", means(each)))
        print(line("  at best α", means(at_best[group])))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--write", action="store_true", help="replace the shipped weights")
    args = parser.parse_args()
    go_offline()
    examples = measure_all(open_pipeline(), list(chain(*map(read_searches, args.folders))))
    on_all, without = fit_weights(examples)
    report(examples, without)
    if args.write:
        regressions = json.dumps(on_all.regressions, indent=2)
        mean_picture = json.dumps(on_all.mean_picture.astype(float).round(4).tolist())
        file = Path(weights.__file__).with_name("weights.json")
        file.write_text(f'{{"regressions": {regressions},\n"mean_picture": {mean_picture}}}\n', encoding="utf-8")


if __name__ == "__main__":
    main()
