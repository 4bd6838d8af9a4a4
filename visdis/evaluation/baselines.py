"""Simpler ways to sort the labelled pictures into senses. Each names a sense for every one, and reads no label."""

from collections.abc import Sequence

import numpy as np

from visdis.model import Bag
from visdis.steps.harvest import Harvest
from visdis.survey import Survey
from visdis.vision.text import SIGLIP, text_logits


def k_means(survey: Survey, count: int, seed: int) -> list[str]:
    """Clusters of the keyword's own results. No query is used."""
    from sklearn.cluster import KMeans

    results = survey.evidence.vectors[survey.evidence.results]
    clusters = KMeans(min(count, len(results)), n_init=10, random_state=seed).fit(results)
    return [f"cluster {number}" for number in clusters.predict(_tests(survey))]


def linear_svm(survey: Survey, bags: Sequence[Bag], seed: int) -> list[str | None]:
    """Trained on the whole pictures of the bags, each taken at its word."""
    from sklearn.svm import LinearSVC

    rows = {bag.name: survey.index.rows(bag.pictures) for bag in bags if bag.pictures}
    if len(rows) < 2:
        return [next(iter(rows), None)] * len(survey.labels)
    vectors = survey.evidence.vectors[np.concatenate(list(rows.values()))]
    names = [name for name, own in rows.items() for _ in own]
    return LinearSVC(class_weight="balanced", random_state=seed).fit(vectors, names).predict(_tests(survey)).tolist()


def zero_shot(harvest: Harvest, survey: Survey, names: Sequence[str]) -> list[str]:
    """SigLIP, given the senses' names and no picture to learn from."""
    library = harvest.library_of(SIGLIP)
    library.add((picture.hit for picture, _ in survey.labels), harvest.progress, "Showing SigLIP the labelled pictures")
    vectors = np.array([library.vectors[picture.id][0] for picture, _ in survey.labels], np.float32)
    return [names[best] for best in text_logits(vectors, names).argmax(axis=1)]


def _tests(survey: Survey) -> np.ndarray:
    return survey.evidence.vectors[[survey.index.row[picture.id] for picture, _ in survey.labels]]
