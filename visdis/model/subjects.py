"""Finds the main subjects of a set of pictures from their SigLIP embeddings, and names each by an everyday noun."""

from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from visdis.model.arrays import Floats, Rows
from visdis.model.junk import MAX_BETTER_NOUNS
from visdis.model.matches import MIN_RESULTS_PER_SENSE
from visdis.model.nouns import may_name
from visdis.model.phrases import Phrases
from visdis.model.similarity import unit

MAX_SUBJECTS = 24
_MAX_CLUSTERED_PICTURES = 2000
_MIN_COSINE = 0.7  # between the descriptions of two pictures of one subject, on average
_MEAN_PICTURE_SHARE = 0.5  # of a noun's score for the mean picture, which is subtracted: some nouns fit any picture
_FREQUENCY_PRIOR = 0.5  # log odds for a noun that is ten times as common
_PICTURES_PER_BLOCK = 4096
_ROUNDING = 1e-4  # by which a cosine may differ when it is computed in another block


class Subject(NamedTuple):
    """A group of similar pictures."""

    name: str
    rows: Rows  # its pictures, the most typical first


def main_subjects(pictures: Floats, phrases: Phrases, mean_picture: Floats) -> list[Subject]:
    """Return the largest groups of similar pictures, the largest first. Groups that get one name are joined."""
    if len(pictures) < MIN_RESULTS_PER_SENSE:
        return []
    sampled = np.linspace(0, len(pictures) - 1, min(len(pictures), _MAX_CLUSTERED_PICTURES)).astype(int)
    sample = pictures[sampled].astype(np.float32)
    groups = _clusters(sample, phrases, mean_picture)
    if not groups:
        return []
    names = np.array([_name(sample[group].mean(axis=0), phrases, mean_picture) for group in groups])

    # Every picture joins its nearest group, if it is as near as that group's own pictures are.
    directions = unit(sample - mean_picture)
    centres = unit(np.array([directions[group].mean(axis=0) for group in groups]))
    min_cosines = np.zeros(len(groups), centres.dtype)
    for number, group in enumerate(groups):
        min_cosines[number] = (directions[group] @ centres[number]).min()
    blocks = []
    for start in range(0, len(pictures), _PICTURES_PER_BLOCK):
        blocks.append(unit(pictures[start : start + _PICTURES_PER_BLOCK] - mean_picture) @ centres.T)
    cosines = np.vstack(blocks)
    nearest, best = cosines.argmax(axis=1), cosines.max(axis=1)
    is_near = best >= min_cosines[nearest] - _ROUNDING
    subjects = []
    for name in dict.fromkeys(names.tolist()):
        rows = np.flatnonzero((names[nearest] == name) & is_near)
        if name and len(rows) >= MIN_RESULTS_PER_SENSE:
            subjects.append(Subject(name, rows[np.argsort(-best[rows], kind="stable")]))
    return sorted(subjects, key=lambda subject: -len(subject.rows))[:MAX_SUBJECTS]


def _clusters(pictures: Floats, phrases: Phrases, mean_picture: Floats) -> list[Rows]:
    """Cluster pictures by the nouns that fit them. Their own embeddings would also group them by style."""
    descriptions = phrases.descriptions(pictures - _MEAN_PICTURE_SHARE * mean_picture)
    directions = unit(descriptions - phrases.mean_noun)
    distances = (1 - directions @ directions.T)[np.triu_indices(len(pictures), 1)].clip(min=0)
    labels = fcluster(linkage(distances, "average"), 1 - _MIN_COSINE, "distance")
    groups = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    return [group for group in groups if len(group) >= MIN_RESULTS_PER_SENSE]


def _name(mean: Floats, phrases: Phrases, mean_picture: Floats) -> str:
    """Return the concrete noun that fits a group's mean picture best. People are named only by what they do.

    The name must fit as a keyword would have to, so that it finds these pictures. If none does, it is empty.
    """
    scores = phrases.scores(mean)
    allowed = may_name(phrases, scores[None]) & phrases.is_concrete
    allowed[: len(phrases.own)] = False
    allowed &= scores >= np.sort(scores)[-MAX_BETTER_NOUNS]
    if not allowed.any():
        return ""
    log_odds = scores - _MEAN_PICTURE_SHARE * phrases.scores(mean_picture) + _FREQUENCY_PRIOR * phrases.zipf
    return phrases.texts[np.where(allowed, log_odds, -np.inf).argmax()]
