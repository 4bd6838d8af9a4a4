"""Whether visdis helps before learning from the web, as in the paper's table 2. No noise is added.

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
from visdis.pipeline import Pipeline, Stages
from visdis.pipeline.workspace import make_request

BACKBONES = {PAPER: "vgg16", DEFAULT: "dinov2-small"}
RAW, CLEANED = "raw results", "the chosen sense"

Ids = Sequence[str]


@dataclass(frozen=True)
class Wanted:
    """One sense of one keyword."""

    training: Mapping[str, Ids]  # RAW and CLEANED
    tests: Ids


def helps_learning(pipeline: Pipeline, searches: Sequence[Search]) -> Iterator[Claim]:
    classes = [senses for search in searches if (senses := list(_senses(pipeline, search)))]
    ids = sorted({id for senses in classes for each in senses for id in (*each.training[RAW], *each.tests)})
    features, series = pipeline.context(make_request(pipeline, searches[0].keyword, searches[0].source)).features, {}
    for name, backbone in BACKBONES.items():
        vectors = {id: whole for id, (whole, _) in features.vectors(ids, backbone).items()}
        series[name] = {variant: Score.of(_answers(classes, vectors, variant)) for variant in (RAW, CLEANED)}
    experiment = f"a linear SVM learns one sense of each of {len(classes)} real searches, from raw or cleaned pictures"
    verdicts = {name: last_is_best(scores) for name, scores in series.items()}
    yield claim("It helps before learning from the web", experiment, series, verdicts)


def _senses(pipeline: Pipeline, search: Search) -> Iterator[Wanted]:
    """The labels stand in for the user, who takes the found sense that has most of what they want."""
    analysis = Stages(pipeline, make_request(pipeline, search.keyword, search.source, top_n=2)).analysis
    results = [analysis.index.pictures[row] for row in analysis.index.rows(analysis.results)]  # no copy on both sides
    true = dict(zip((p.id for p in results), search.senses(p.hit.file for p in results), strict=True))
    tests, raw = results[2::3], [picture for place, picture in enumerate(results) if place % 3 < 2]
    opened, source = with_source(pipeline, [picture.hit.location for picture in raw])
    found = [[m.picture.id for m in s.kept] for s in opened.run(make_request(opened, search.keyword, source)).senses]
    for sense in sorted({sense for sense in true.values() if sense} - {UNSURE}):
        if shown := [picture.id for picture in tests if true[picture.id] == sense]:
            best = max(found, key=lambda ids: sum(true[id] == sense for id in ids), default=[])
            yield Wanted({RAW: [picture.id for picture in raw], CLEANED: best}, shown)


def _answers(
    classes: Sequence[Sequence[Wanted]], vectors: Mapping[str, np.ndarray], variant: str
) -> Iterator[tuple[tuple[int, int], bool]]:
    """Each keyword's senses are wanted in turn, and each is tested once."""
    for turn in range(max(map(len, classes))):
        chosen = [senses[turn % len(senses)] for senses in classes]
        ids, labels = zip(*((id, n) for n, each in enumerate(chosen) for id in each.training[variant]), strict=True)
        learner = LinearSVC(class_weight="balanced", random_state=0).fit([vectors[id] for id in ids], labels)
        for number, each in enumerate(chosen):
            if turn < len(classes[number]):
                yield from (
                    ((number, turn), said == number) for said in learner.predict([*map(vectors.get, each.tests)])
                )
