"""An exported classifier, in Python."""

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
        self._boxes = classifier.params.but(boxes=boxes or classifier.params.boxes).boxes
        self.keyword, self.senses = classifier.keyword, list(classifier.senses)

    def __repr__(self) -> str:
        return f"<SenseClassifier of {self.keyword!r}: {self.senses}>"

    def classify(self, *pictures: Any, threshold: float | None = None) -> pd.DataFrame:
        """Sort pictures into the senses, with the answers of `Disambiguation.classify`.

        Parameters
        ----------
        *pictures : paths, PIL images, arrays, bytes, lists of those, DataFrames or datasets.Dataset
            A picture that has no file is called by its position.
        threshold : float, optional
            The least probability at which a picture gets its sense. By default, the run's strictness.

        Returns
        -------
        DataFrame
            A row a picture: file, sense (missing for "none of these"), nearest, score, box, skipped (why), path, and
            the probabilities by sense. With the detector also boxes, with every instance and its confidence.
        """
        with TemporaryDirectory() as folder:
            predictions, skipped = classify_files(self._classifier.at(threshold), hits_of(pictures, Path(folder)))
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
        Who boxes the pictures, if not as in the exported run.

    Returns
    -------
    SenseClassifier

    Examples
    --------
    >>> import visdis
    >>> written = visdis.run("bow").export("bow-set")
    >>> sorted(visdis.load_classifier("bow-set").senses)
    ['bow arrow', 'bow tie']
    """
    return SenseClassifier(saved.load_classifier(typed_path(folder).expanduser(), backbone), boxes)
