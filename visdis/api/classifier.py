"""Loads an exported classifier, and sorts pictures with it."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from visdis.api.inputs import hits_of, prediction_frame
from visdis.environment import typed_path
from visdis.export import classifier as saved
from visdis.export.boxes import detect_in_files
from visdis.export.classify import classify_files
from visdis.pipeline.workspace import StrPath
from visdis.types import Classifier


class SenseClassifier:
    """An exported classifier. It needs no cache."""

    def __init__(self, classifier: Classifier, boxes: str | None = None) -> None:
        self._classifier = classifier
        self._boxes = classifier.params.boxes
        if boxes:
            self._boxes = classifier.params.but(boxes=boxes).boxes  # which refuses an unknown value
        self.keyword = classifier.keyword
        self.senses = list(classifier.senses)

    def __repr__(self) -> str:
        return f"<SenseClassifier of {self.keyword!r}: {self.senses}>"

    def classify(self, *pictures: Any, threshold: float | None = None) -> pd.DataFrame:
        """Sort pictures into the senses, with the answers of `Disambiguation.classify`.

        Parameters
        ----------
        *pictures : paths, PIL images, arrays, bytes, lists of those, DataFrames or datasets.Dataset
            A picture that has no file is named by its position.
        threshold : float, optional
            The minimum probability at which a picture gets its sense. By default, the run's strictness.

        Returns
        -------
        DataFrame
            One row for each picture: file, sense (missing for "none of these"), nearest, score, box, skipped (the
            reason), path and probabilities (by sense). The detector adds boxes: every instance, with its confidence.
        """
        with TemporaryDirectory() as folder:
            classifier = self._classifier.at(threshold)
            hits = hits_of(pictures, Path(folder))
            predictions, skipped = classify_files(classifier, hits)
            if self._boxes == "detector":
                predictions = detect_in_files(predictions)
        return prediction_frame(None, predictions, skipped, self.senses)


def load_classifier(folder: StrPath, *, backbone: str | None = None, boxes: str | None = None) -> SenseClassifier:
    """Load the classifier that `Disambiguation.export` wrote.

    Parameters
    ----------
    folder : path
        The export, or its classifier folder.
    backbone : str, optional
        Where the backbone's weights are now, if they have moved.
    boxes : {"saliency", "detector"}, optional
        How to find the boxes. By default, as in the exported run.

    Returns
    -------
    SenseClassifier

    Examples
    --------
    >>> import visdis
    >>> written = visdis.run("bow").export("bow-set")
    >>> sorted(visdis.load_classifier("bow-set").senses)
    ['archery bow', 'bow tie']
    """
    return SenseClassifier(saved.load_classifier(typed_path(folder).expanduser(), backbone), boxes)
