"""Tests whether visdis helps before learning from the web, as in the paper's table 2. No noise is added.

Each keyword is a class, of which one sense is wanted. A third of every search is set aside first, to test on.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.svm import LinearSVC

from benchmarks.reproduction.ablations import DEFAULT, PAPER
from benchmarks.reproduction.verdicts import Score, claim, last_is_best
from benchmarks.searches import UNSURE, Search
from visdis.api.inputs import with_source
from visdis.evaluation.claims import Claim
from visdis.pipeline import Pipeline
from visdis.pipeline.stages import Stages
from visdis.pipeline.workspace import make_request

BACKBONES = {PAPER: "vgg16", DEFAULT: "dinov2-small"}
RAW, CLEANED = "raw results", "the chosen sense"

Ids = Sequence[str]


@dataclass(frozen=True)
class Wanted:
    """The training and test pictures for one sense of one keyword."""

    training: Mapping[str, Ids]  # RAW and CLEANED
    tests: Ids


def helps_learning(pipeline: Pipeline, searches: Sequence[Search]) -> Iterator[Claim]:
    classes = []
    all_ids: set[str] = set()
    for search in searches:
        senses = list(_senses(pipeline, search))
        if senses:
            classes.append(senses)
        for wanted in senses:
            all_ids.update(wanted.training[RAW], wanted.tests)
    ids = sorted(all_ids)
    features, series = pipeline.features(make_request(pipeline, searches[0].keyword, searches[0].source)), {}
    for name, backbone in BACKBONES.items():
        vectors = {id: whole for id, (whole, _) in features.vectors(ids, backbone).items()}
        series[name] = {variant: Score.of(_answers(classes, vectors, variant)) for variant in (RAW, CLEANED)}
    experiment = f"a linear SVM learns one sense of each of {len(classes)} real searches, from raw or cleaned pictures"
    verdicts = {name: last_is_best(scores) for name, scores in series.items()}
    yield claim("It helps before learning from the web", experiment, series, verdicts)


def _senses(pipeline: Pipeline, search: Search) -> Iterator[Wanted]:
    """Yield each true sense. The labels stand in for a user, who takes the found sense that has most of it."""
    analysis = Stages(pipeline, make_request(pipeline, search.keyword, search.source, top_n=2)).analysis
    results = [analysis.index.pictures[row] for row in analysis.index.rows(analysis.results)]  # no copy on both sides
    true = search.senses_by_id(results)
    tests = results[2::3]
    raw = [picture for index, picture in enumerate(results) if index % 3 != 2]
    opened, source = with_source(pipeline, [picture.hit.location for picture in raw])
    found = []
    for found_sense in opened.run(make_request(opened, search.keyword, source)).senses:
        found.append([member.picture.id for member in found_sense.kept])
    for sense in sorted(set(filter(None, true.values())) - {UNSURE}):
        shown = [picture.id for picture in tests if true[picture.id] == sense]
        if shown:
            best = max(found, key=lambda ids: sum(true[id] == sense for id in ids), default=[])
            yield Wanted({RAW: [picture.id for picture in raw], CLEANED: best}, shown)


def _answers(
    classes: Sequence[Sequence[Wanted]], vectors: Mapping[str, np.ndarray], variant: str
) -> Iterator[tuple[tuple[int, int], bool]]:
    """Yield each test picture's class, and whether it was classified rightly. Every sense is tested once."""
    for turn in range(max(map(len, classes))):
        chosen = [senses[turn % len(senses)] for senses in classes]
        training, labels = [], []
        for label, wanted in enumerate(chosen):
            for id in wanted.training[variant]:
                training.append(vectors[id])
                labels.append(label)
        svm = LinearSVC(class_weight="balanced", random_state=0).fit(training, labels)
        for label, wanted in enumerate(chosen):
            if turn >= len(classes[label]):
                continue  # this sense was tested in an earlier turn
            for predicted in svm.predict([vectors[id] for id in wanted.tests]):
                yield (label, turn), predicted == label
