"""Simpler ways to sort the labelled pictures into senses. Each names a sense for every one, and reads no label."""

from collections.abc import Sequence

import numpy as np

from visdis.pipeline.support.features import FeatureStore
from visdis.types import Bag, QueryAnalysis


def k_means(analysis: QueryAnalysis, count: int, seed: int) -> list[str]:
    """Clusters of the keyword's own results. No query is used."""
    from sklearn.cluster import KMeans

    results = analysis.corpus.visual[analysis.corpus.results]
    clusters = KMeans(min(count, len(results)), n_init=10, random_state=seed).fit(results)
    return [f"cluster {number}" for number in clusters.predict(_tests(analysis))]


def linear_svm(analysis: QueryAnalysis, bags: Sequence[Bag], seed: int) -> list[str | None]:
    """Trained on the whole pictures of the bags, each taken at its word."""
    from sklearn.svm import LinearSVC

    rows = {bag.name: analysis.index.rows(bag.pictures) for bag in bags if bag.pictures}
    if len(rows) < 2:
        return [next(iter(rows), None)] * len(analysis.labels)
    vectors = analysis.corpus.visual[np.concatenate(list(rows.values()))]
    names = [name for name, own in rows.items() for _ in own]
    return LinearSVC(class_weight="balanced", random_state=seed).fit(vectors, names).predict(_tests(analysis)).tolist()


def zero_shot(features: FeatureStore, analysis: QueryAnalysis, names: Sequence[str]) -> list[str]:
    """SigLIP, given the senses' names and no picture to learn from."""
    seen = features.meanings([picture.id for picture in analysis.tests])
    scores = np.array([seen[picture.id] for picture in analysis.tests]) @ features.phrases(names).T
    return [names[best] for best in scores.argmax(axis=1)]


def _tests(analysis: QueryAnalysis) -> np.ndarray:
    return analysis.corpus.visual[[analysis.index.row[picture.id] for picture in analysis.tests]]
