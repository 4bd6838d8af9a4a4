"""The baselines. Each returns the name of a sense for every labelled picture, and reads no label."""

from collections.abc import Sequence

import numpy as np

from visdis.corpus.features import FeatureStore
from visdis.pipeline.steps.evaluate import folds
from visdis.types import Bag, Picture, QueryAnalysis


def k_means(analysis: QueryAnalysis, count: int, seed: int) -> list[str]:
    """Cluster the keyword's own results, without any query, and give each picture its nearest cluster."""
    from sklearn.cluster import KMeans

    results = analysis.corpus.visual[analysis.corpus.results]
    clusters = KMeans(min(count, len(results)), n_init=10, random_state=seed).fit(results)
    nearest = clusters.predict(_embeddings(analysis, analysis.tests))
    return [f"cluster {number}" for number in nearest]


def linear_svm(analysis: QueryAnalysis, bags: Sequence[Bag], seed: int) -> list[str | None]:
    """Train a linear SVM on the bags' whole pictures, outliers included, in the same folds as the method."""
    answers: dict[str, str | None] = {}
    for training_bags, tests in folds(analysis.index, bags, analysis.tests):
        if tests:
            names = _svm_answers(analysis, training_bags, tests, seed)
            for picture, name in zip(tests, names, strict=True):
                answers[picture.id] = name
    return [answers[picture.id] for picture in analysis.tests]


def _svm_answers(analysis: QueryAnalysis, bags: Sequence[Bag], tests: Sequence[Picture], seed: int) -> list[str | None]:
    from sklearn.svm import LinearSVC

    rows = {bag.name: analysis.index.rows(bag.pictures) for bag in bags if bag.pictures}
    if len(rows) < 2:
        return [next(iter(rows), None)] * len(tests)
    vectors = analysis.corpus.visual[np.concatenate(list(rows.values()))]
    names = []
    for name, bag_rows in rows.items():
        names += [name] * len(bag_rows)
    svm = LinearSVC(class_weight="balanced", random_state=seed).fit(vectors, names)
    return svm.predict(_embeddings(analysis, tests)).tolist()


def zero_shot(features: FeatureStore, analysis: QueryAnalysis, names: Sequence[str]) -> list[str]:
    """Give each picture the name that SigLIP scores highest, with no training."""
    ids = [picture.id for picture in analysis.tests]
    embedding_by_id = features.siglip_embeddings(ids)
    embeddings = np.array([embedding_by_id[id] for id in ids])
    scores = embeddings @ features.phrases(names).T
    return [names[best] for best in scores.argmax(axis=1)]


def _embeddings(analysis: QueryAnalysis, pictures: Sequence[Picture]) -> np.ndarray:
    rows = [analysis.index.row[picture.id] for picture in pictures]
    return analysis.corpus.visual[rows]
