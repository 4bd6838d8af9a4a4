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
        return self._result.selection.explanation

    @property
    def complete(self) -> bool:
        return self._result.complete

    @property
    def warnings(self) -> list[str]:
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
        """On the labelled pictures, or None without labels."""
        accuracy = aca(self._result)
        return accuracy.value if accuracy else None

    def classify(self, *pictures: StrPath) -> pd.DataFrame:
        """Sort files and folders: file, sense (missing for "none of these"), nearest, score, box, skipped (why)."""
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
        """Write the data set, the classifier and the report. The arguments are the flags of `visdis export`."""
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
        """As `Disambiguation.classify`, and with the same answers."""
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
    """Find the visual senses of a keyword. The arguments are the flags of `visdis run`, such as `alpha=0.7`.

    Raises VisdisError for a fault of the input or the surroundings.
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
    """From an export, or its classifier folder. `backbone` says where its weights are now, if they have moved."""
    return SenseClassifier(saved.load_classifier(typed_path(folder).expanduser(), backbone))
