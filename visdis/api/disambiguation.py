"""Presents a keyword's senses as DataFrames, with methods to classify, correct and export."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from visdis.api.corrections import corrections_for
from visdis.api.inputs import hits_of, path_of, prediction_frame
from visdis.environment import typed_path
from visdis.evaluation.accuracy import aca
from visdis.export import write_export
from visdis.export.dataset import Written
from visdis.export.options import DatasetOptions
from visdis.export.pages import inline_stored, render
from visdis.pipeline import Pipeline
from visdis.pipeline.workspace import StrPath
from visdis.types import Member, Result

_GALLERY_PICTURES_PER_SENSE = 10
_GALLERY_PICTURE_SIDE = 144  # pixels


class Disambiguation:
    """A keyword's visual senses. A box is [x0, y0, x1, y1], as fractions of the upright picture."""

    def __init__(self, pipeline: Pipeline, result: Result) -> None:
        self._pipeline = pipeline
        self._result = result

    def __repr__(self) -> str:
        return f"<Disambiguation of {self._result.request.keyword!r}: {self._result.names}>"

    @property
    def explanation(self) -> str:
        """Return a sentence that says what was found."""
        return self._result.selection.explanation

    @property
    def complete(self) -> bool:
        """Return False if a temporary fault left some data unfetched. Running again fetches it."""
        return self._result.complete

    @property
    def warnings(self) -> list[str]:
        """Return sentences that say what is missing, and what was left out or guessed."""
        return list(self._result.warnings)

    @property
    def steering(self) -> list[str]:
        """Return a sentence on what each added sense, ruled-out thing and filter did, and on your corrections."""
        return list(self._result.steering)

    @property
    def senses(self) -> pd.DataFrame:
        """Return one row for each sense: sense, aliases, share (of the keyword's results), kept, dropped."""
        rows = []
        for sense in self._result.senses:
            kept = len(sense.kept)
            dropped = len(sense.members) - kept
            rows.append((sense.name, list(sense.aliases), self._result.share(sense.name), kept, dropped))
        return pd.DataFrame(rows, columns=["sense", "aliases", "share", "kept", "dropped"])

    @property
    def absent(self) -> list[str]:
        """Return the word's senses that these results lack. Pass one as `add` to search for it anyway."""
        return self._result.selection.absent

    @property
    def queries(self) -> pd.DataFrame:
        """Return one row for each candidate: query, source, theta, compared (in the top N), status, sense, reason."""
        columns = ["query", "source", "theta", "compared", "status", "sense", "reason"]
        return pd.DataFrame(self._result.working()["queries"], columns=columns)

    @property
    def relevance(self) -> pd.Series:
        """Return the relevance φ of each compared query, which the selection maximises."""
        return pd.Series(self._result.working()["relevance"], self._compared, dtype=float, name="relevance")

    @property
    def rho(self) -> pd.DataFrame:
        """Return ρ for each pair of compared queries: how surely they show different senses."""
        return pd.DataFrame(self._result.working()["rho"], self._compared, self._compared, dtype=float)

    @property
    def distinctness(self) -> pd.DataFrame:
        """Return D = χ(ρ) for each pair of compared queries, which is negative for synonyms."""
        return pd.DataFrame(self._result.working()["distinctness"], self._compared, self._compared, dtype=float)

    @property
    def _compared(self) -> list[str]:
        return [query.text for query in self._result.analysis.top]

    @property
    def pictures(self) -> pd.DataFrame:
        """Return one row for each picture of each sense: sense, file, kept, score, box, reason, path."""
        rows = []
        for sense in self._result.as_json()["senses"]:
            for image in sense["images"]:
                rows.append({"sense": sense["query"], **image})
        frame = pd.DataFrame(rows, columns=["sense", "file", "kept", "score", "box", "reason"])
        return frame.assign(path=[path_of(self._pipeline.store, member.picture) for member in self._members])

    @property
    def features(self) -> np.ndarray:
        """Return the backbone's embeddings, of unit length, with one row for each row of `pictures`."""
        ids = [member.picture.id for member in self._members]
        vectors = self._pipeline.features(self._result.request).vectors(ids)
        embeddings = np.array([vectors[id][0] for id in ids], np.float32)
        width = self._result.analysis.index.whole.shape[1]
        return embeddings.reshape(len(ids), width)  # which keeps the width when there is no picture

    @property
    def results(self) -> pd.DataFrame:
        """Return the keyword's own results, with the columns of `classify`."""
        return prediction_frame(self._pipeline.store, self._result.results, (), self._result.names)

    @property
    def skipped(self) -> pd.DataFrame:
        """Return one row for each picture that could not be used: file, reason."""
        return pd.DataFrame(map(vars, self._result.skipped), columns=["file", "reason"])

    @property
    def aca(self) -> float | None:
        """Return the average classification accuracy on the labelled pictures, or None if they are too few."""
        accuracy = aca(self._result)
        return accuracy.value if accuracy else None

    def classify(self, *pictures: Any, threshold: float | None = None) -> pd.DataFrame:
        """Sort pictures into the senses.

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
        store = self._pipeline.store
        result = self._result
        if result.classifier:
            result = replace(result, classifier=result.classifier.at(threshold))
        predictions, skipped = self._pipeline.classify(result, hits_of(pictures, store.uploads))
        return prediction_frame(store, predictions, skipped, result.names)

    def correct(
        self,
        *,
        rename: Mapping[str, str] = {},
        merge: Mapping[str, str] = {},
        drop: Iterable[str] = (),
        move: Mapping[str, str] = {},
    ) -> "Disambiguation":
        """Store corrections, as the app does, and run again with them. Senses are given by their current names.

        Parameters
        ----------
        rename : mapping
            From a sense to its new name.
        merge : mapping
            From a sense to the sense that it is merged into.
        drop : iterable of str
            Senses, and pictures by their `file`.
        move : mapping
            From a picture's `file` to a sense. A name that no sense has makes a new one.

        Returns
        -------
        Disambiguation
        """
        drop = [drop] if isinstance(drop, str) else list(drop)
        corrections = corrections_for(self._result, rename=rename, merge=merge, drop=drop, move=move)
        request = self._result.request
        self._pipeline.store.history.correct(request.source, request.keyword, corrections)
        return self._run_again()

    def undo(self) -> "Disambiguation":
        """Undo the last group of corrections that were made together, and run again."""
        history, request = self._pipeline.store.history, self._result.request
        made = history.corrections(request.source, request.keyword)
        last_group = [correction for correction in made if correction.action == made[-1].action]
        history.undo(*last_group)
        return self._run_again()

    def _run_again(self) -> "Disambiguation":
        request = self._pipeline.corrected(self._result.request)
        return Disambiguation(self._pipeline, self._pipeline.run(request))

    @property
    def _members(self) -> list[Member]:
        return [member for sense in self._result.senses for member in sense.members]

    def _repr_html_(self) -> str:
        store, result = self._pipeline.store, self._result
        sections = []
        for sense in result.senses:
            gallery = []
            for member in sense.kept[:_GALLERY_PICTURES_PER_SENSE]:
                image = inline_stored(store, member.picture.id, _GALLERY_PICTURE_SIDE)
                gallery.append((image, member.picture.hit.file))
            caption = f"{result.share(sense.name):.0%} of the results, {len(sense.kept)} pictures"
            sections.append((sense.name, caption, gallery))
        return render("notebook.html", summary=" ".join((self.explanation, *result.warnings)), sections=sections)

    def export(
        self,
        out: StrPath,
        *,
        crop: bool = False,
        originals: bool = False,
        test_share: float = 0.0,
        overwrite: bool = False,
        format: str = "folders",
        only: Iterable[str] = (),
        boxes: str = "auto",
        min_confidence: float | None = None,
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
            The share of each sense to split off for testing. YOLO always gets a split, by default of 0.2.
        overwrite : bool
            Replace an earlier export.
        format : {"folders", "coco", "yolo", "parquet", "webdataset"}
        only : iterable of str
            The senses of the data set and the classifier, if not all.
        boxes : {"auto", "saliency", "detector"}
            How to find the boxes. Auto takes the run's choice, or else the detector for YOLO, COCO and crops.
        min_confidence : float, optional
            Keep only the detector's boxes of at least this confidence, and only the pictures that have one. By
            default, 0.1 for YOLO and COCO.

        Returns
        -------
        Written
            What was written, the pictures' licences, and any warnings.
        """
        only = (only,) if isinstance(only, str) else tuple(only)
        options = DatasetOptions(crop, originals, test_share, format, only, boxes, min_confidence)
        return write_export(self._pipeline, self._result, typed_path(out), options, overwrite=overwrite)
