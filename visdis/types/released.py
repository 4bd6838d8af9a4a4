"""How classifiers of formats 1 and 2 score pictures, so that they give the answers that they always gave."""

import numpy as np

from visdis.model.arrays import Arrays, Floats


def released_scores(
    weights: Arrays, looks: Floats, logits: Floats, peaks: Floats | None, meanings: Floats | None
) -> tuple[Floats, Floats]:
    """The logits, and scores on which a typical member has 1.

    They hold each class's centre and, from format 2 on, its five best phrases and the nouns that compete with them.
    """
    scores = looks @ weights["centres"].T
    scores = scores if peaks is None else (scores + peaks) / 2
    if meanings is None:
        return logits, scores
    own = np.tensordot(meanings, weights["names"].astype(np.float32), (1, 2)).max(axis=2)
    best = np.maximum(own.max(axis=1), (meanings @ weights["nouns"].astype(np.float32).T).max(axis=1))
    misfits = best[:, None] - own
    return logits - misfits / 4, (scores + (1.1 - misfits / 12).clip(min=0)) / 2
