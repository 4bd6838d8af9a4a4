"""An exported classifier, in Python."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from visdis.api.inputs import hits_of, prediction_frame
from visdis.environment import typed_path
from visdis.export import classifier as saved
from visdis.pipeline.workspace import StrPath
from visdis.types import Classifier


class SenseClassifier:
    """An exported classifier. It needs no cache."""

    def __init__(self, classifier: Classifier) -> None:
        self._classifier = classifier
        self.keyword, self.senses = classifier.keyword, list(classifier.senses)

    def __repr__(self) -> str:
        return f"<SenseClassifier of {self.keyword!r}: {self.senses}>"

    def classify(self, *pictures: Any) -> pd.DataFrame:
        """Sort pictures into the senses, with the answers of `Disambiguation.classify`.

        Parameters
        ----------
        *pictures : paths, PIL images, arrays, bytes, lists of those, DataFrames or datasets.Dataset
            A picture that has no file is called by its position.

        Returns
        -------
        DataFrame
            A row a picture: file, sense (missing for "none of these"), nearest, score, box, skipped (why) and path.
        """
        with TemporaryDirectory() as folder:
            answers = saved.classify_files(self._classifier, hits_of(pictures, Path(folder)))
        return prediction_frame(None, *answers)


def load_classifier(folder: StrPath, *, backbone: str | None = None) -> SenseClassifier:
    """Load the classifier that `Disambiguation.export` wrote.

    Parameters
    ----------
    folder : path
        The export, or its classifier folder.
    backbone : str, optional
        Where the backbone's weights are now, if they have moved.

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
    return SenseClassifier(saved.load_classifier(typed_path(folder).expanduser(), backbone))
