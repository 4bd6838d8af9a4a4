"""The one home of features: a picture or phrase and a model in, an array out.

Each comes from the source if that brings measurements, else from the store, else from the model.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from visdis.encoders import Encoders
from visdis.encoders.base import PictureEncoder
from visdis.errors import NotStored
from visdis.images.decode import decode
from visdis.model.arrays import Arrays, Floats, Vectors
from visdis.model.features import Patches
from visdis.model.phrases import Phrases
from visdis.packs.measurements import Kind, Measurements
from visdis.pipeline.support.feature_writer import FeatureWriter
from visdis.pipeline.support.measured import MeasuredEncoder
from visdis.progress import Progress, while_waiting
from visdis.sources.queries.vocabulary import phrases_for, plain_word, shipped_vectors, vocabulary
from visdis.store import Store

_PHRASES_AT_ONCE = 16  # about a second on a laptop, which is how soon Cancel is noticed


def store_key(kind: Kind, encoder: str) -> str:
    """What vectors of a kind are stored under, given the key of their encoder."""
    return encoder if kind == Kind.PHRASE else f"{encoder}|vector"


@dataclass(frozen=True)
class FeatureStore:
    store: Store
    encoders: Encoders
    backbone: str
    progress: Progress
    measured: Measurements | None
    packed: bool  # a pack is to need no model, so what is `optional` and not in it is left out
    stored_only: bool  # raise NotStored rather than embed a picture

    def encoder(self, backbone: str = "") -> PictureEncoder:
        """The run's backbone, unless another is named."""
        own = self.encoders.pictures(name := backbone or self.backbone)
        return (
            MeasuredEncoder(self.measured.key, own) if self.measured and self.measured.models.backbone == name else own
        )

    def vectors(self, ids: Sequence[str], backbone: str = "") -> Vectors:
        """Of stored pictures. Features that a clean-up has removed meanwhile are computed again."""
        encoder = self.encoder(backbone)
        vectors = self.store.computed.vectors(encoder.key, set(ids))
        if lacking := [id for id in dict.fromkeys(ids) if id not in vectors]:
            if self.stored_only:
                raise NotStored
            writer = FeatureWriter(self.store, 0, encoder, vectors)
            try:
                with while_waiting(self.progress) as report:
                    for done, id in enumerate(lacking):
                        report(
                            "Reading the pictures' meaning" if backbone else "Computing features", done, len(lacking)
                        )
                        writer.add_picture(id, decode(self.store.pictures.get(id)))
                    writer.finish()
            finally:
                writer.save()
        return vectors

    def with_maps(self, ids: Sequence[str]) -> tuple[Floats, Patches]:
        """The whole-picture vectors and the feature maps."""
        vectors = self.vectors(ids)
        return np.stack([vectors[id][0] for id in ids]), self.store.computed.patches(self.encoder().key, ids)

    def meanings(self, ids: Sequence[str], *, optional: bool = False) -> Arrays:
        """The image-text model's vectors, by id."""

        def embed(lacking: list[str]) -> Arrays:
            vectors = {} if optional and self.packed else self.vectors(lacking, self.encoders.text.pictures)
            return {id: whole for id, (whole, _) in vectors.items()}

        return {id: vector.astype(np.float32) for id, vector in self._known(Kind.MEANING, ids, embed).items()}

    def phrases(self, texts: Sequence[str]) -> Floats:
        """Shape (texts, d)."""
        known = self._phrases(texts)
        return np.array([known[text] for text in texts])

    def available_phrases(self, texts: Sequence[str]) -> Arrays:
        """Return the texts' vectors by text. Those that a pack lacks are left out, as a pack is to need no model."""
        return self._phrases(texts, optional=True)

    def vocabulary(self, keyword: str, entry: Mapping[str, Sequence[str]] = {}, queries: Iterable[str] = ()) -> Phrases:
        """All that a keyword's pictures are scored against."""
        nouns = shipped_vectors(self.encoders.text.key)
        nouns = self.phrases(list(vocabulary().nouns)) if nouns is None else nouns
        self.phrases([plain_word(keyword)])  # the one phrase that is not optional
        return phrases_for(keyword, entry, queries, self.available_phrases, nouns)

    def _phrases(self, texts: Sequence[str], *, optional: bool = False) -> Arrays:
        known, encoder = self._known(Kind.PHRASE, texts, lambda _: {}), self.encoders.text
        lacking = [text for text in texts if text not in known and not (optional and self.packed)]
        with while_waiting(self.progress) as report:
            for start in range(0, len(lacking), _PHRASES_AT_ONCE):
                report("Reading the words' meaning", start, len(lacking))
                batch = lacking[start : start + _PHRASES_AT_ONCE]
                known |= self._known(Kind.PHRASE, batch, lambda new: dict(zip(new, encoder.encode(new), strict=True)))
        return {text: known[text].astype(np.float32) for text in texts if text in known}

    def _known(self, kind: Kind, names: Sequence[str], compute: Callable[[list[str]], Arrays]) -> Arrays:
        text, known = self.encoders.text, {}
        if self.measured and self.measured.models.phrases == text.key:
            known = self.measured.vectors(kind, names)
        if lacking := [name for name in dict.fromkeys(names) if name not in known]:
            key = store_key(kind, text.key if kind == Kind.PHRASE else self.encoder(text.pictures).key)
            known |= {name: whole for name, (whole, _) in self.store.computed.vectors(key, lacking).items()}
            if (lacking := [name for name in lacking if name not in known]) and (computed := compute(lacking)):
                self.store.computed.add_vectors(key, computed)
                known |= {name: vector.astype(np.float16) for name, vector in computed.items()}
        return known
