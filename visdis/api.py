"""The Python API: one call, and a result made of DataFrames."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from visdis.environment import typed_path
from visdis.evaluation.accuracy import aca
from visdis.export import classifier as saved
from visdis.export import write_export
from visdis.export.dataset import DatasetOptions, Written
from visdis.pipeline import Pipeline
from visdis.pipeline.workspace import StrPath, local_hits, make_request, open_pipeline
from visdis.types import Classifier, Prediction, Result, Skipped, prediction_json


class Disambiguation:
    """A keyword's visual senses. A box is [x0, y0, x1, y1], as fractions of the upright picture."""

    def __init__(self, pipeline: Pipeline, result: Result) -> None:
        self._pipeline, self._result = pipeline, result

    def __repr__(self) -> str:
        return f"<Disambiguation of {self._result.request.keyword!r}: {self._result.names}>"

    @property
    def explanation(self) -> str:
        """The outcome in a sentence."""
        return self._result.selection.explanation

    @property
    def complete(self) -> bool:
        """False if a passing fault kept some of the data back. Running again fetches it."""
        return self._result.complete

    @property
    def warnings(self) -> list[str]:
        """What is missing, and what was left out or guessed."""
        return list(self._result.warnings)

    @property
    def senses(self) -> pd.DataFrame:
        """A row a sense: sense, aliases, share (of the keyword's results), kept, dropped."""
        rows = [
            (s.name, list(s.aliases), self._result.share(s.name), len(s.kept), len(s.members) - len(s.kept))
            for s in self._result.senses
        ]
        return pd.DataFrame(rows, columns=["sense", "aliases", "share", "kept", "dropped"])

    @property
    def pictures(self) -> pd.DataFrame:
        """A row for each picture of each sense: sense, file, kept, score, box, reason."""
        rows = [{"sense": s["query"], **image} for s in self._result.as_json()["senses"] for image in s["images"]]
        return pd.DataFrame(rows, columns=["sense", "file", "kept", "score", "box", "reason"])

    @property
    def results(self) -> pd.DataFrame:
        """The keyword's own results, with the columns of `classify`."""
        return prediction_frame(self._result.results, ())

    @property
    def skipped(self) -> pd.DataFrame:
        """What could not be used: file, reason."""
        return pd.DataFrame(map(vars, self._result.skipped), columns=["file", "reason"])

    @property
    def aca(self) -> float | None:
        """The average classification accuracy on the labelled pictures, or None without enough of them."""
        accuracy = aca(self._result)
        return accuracy.value if accuracy else None

    def classify(self, *pictures: StrPath) -> pd.DataFrame:
        """Sort pictures into the senses.

        Parameters
        ----------
        *pictures : paths
            Files, and folders of them.

        Returns
        -------
        DataFrame
            A row a picture: file, sense (missing for "none of these"), nearest, score, box and skipped (why).
        """
        return prediction_frame(*self._pipeline.classify(self._result, local_hits(pictures)))

    def export(
        self,
        out: StrPath,
        *,
        crop: bool = False,
        originals: bool = False,
        test_share: float = 0.0,
        overwrite: bool = False,
    ) -> Written:
        """Write the data set, the classifier and the report.

        Parameters
        ----------
        out : path
            A new or empty folder.
        crop : bool
            Crop each picture to its box.
        originals : bool
            Download web pictures at full size.
        test_share : float
            The share of each sense to split off for testing.
        overwrite : bool
            Replace an earlier export.

        Returns
        -------
        Written
            What was written, and any warnings.
        """
        options = DatasetOptions(crop, originals, test_share)
        return write_export(self._pipeline, self._result, typed_path(out), options, overwrite=overwrite)


class SenseClassifier:
    """An exported classifier. It needs no cache."""

    def __init__(self, classifier: Classifier) -> None:
        self._classifier = classifier
        self.keyword, self.senses = classifier.keyword, list(classifier.senses)

    def __repr__(self) -> str:
        return f"<SenseClassifier of {self.keyword!r}: {self.senses}>"

    def classify(self, *pictures: StrPath) -> pd.DataFrame:
        """Sort pictures into the senses, with the answers of `Disambiguation.classify`.

        Parameters
        ----------
        *pictures : paths
            Files, and folders of them.

        Returns
        -------
        DataFrame
            A row a picture: file, sense (missing for "none of these"), nearest, score, box and skipped (why).
        """
        return prediction_frame(*saved.classify_files(self._classifier, local_hits(pictures)))


def prediction_frame(predictions: Iterable[Prediction], skipped: Iterable[Skipped]) -> pd.DataFrame:
    rows = [*map(prediction_json, predictions), *({"file": each.file, "skipped": each.reason} for each in skipped)]
    return pd.DataFrame(rows, columns=["file", "sense", "nearest", "score", "box", "skipped"])


def run(
    keyword: str,
    source: StrPath = "sample",
    *,
    senses: Iterable[str] = (),
    queries: Iterable[str] = (),
    labels: StrPath | None = None,
    preset: str | None = None,
    cache: StrPath | None = None,
    allow_private: bool = False,
    reusable_only: bool = False,
    ngrams: Iterable[StrPath] = (),
    **params: Any,
) -> Disambiguation:
    """Find the visual senses of a keyword.

    Parameters
    ----------
    keyword : str
    source : str or path, default "sample"
        A folder, a table or a ZIP, or one of sample, commons, openverse, flickr, google and bing.
    senses : iterable of str
        Queries to take as the senses, in place of finding them.
    queries : iterable of str
        Candidate queries of your own.
    labels : path, optional
        Labelled pictures, which are held out and give `aca`.
    preset : {"default", "quick", "literal", "paper"}, optional
        A web source starts with "quick", and any other with "default".
    cache : path, optional
        The cache folder.
    allow_private : bool
        Download from private and loopback addresses too.
    reusable_only : bool
        Take only web pictures whose licence allows reuse.
    ngrams : iterable of paths
        Google Books exports to find candidates in.
    **params
        The parameters of `visdis run`, such as `alpha=0.7`.

    Returns
    -------
    Disambiguation

    Raises
    ------
    VisdisError
        For a fault of the input or the surroundings.

    Examples
    --------
    >>> import visdis
    >>> found = visdis.run("bow")
    >>> sorted(found.senses["sense"])
    ['bow arrow', 'bow tie']
    >>> found.complete
    True
    """
    pipeline = open_pipeline(
        cache, allow_private=allow_private, reusable_only=reusable_only, ngram_files=tuple(map(typed_path, ngrams))
    )
    senses, queries = (texts.split(",") if isinstance(texts, str) else texts for texts in (senses, queries))
    request = make_request(
        pipeline, keyword, source, preset=preset, senses=senses, queries=queries, labels=labels, **params
    )
    return Disambiguation(pipeline, pipeline.run(request))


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
