"""The one way to get the embedding of a stored picture or a phrase: from the store, or else from the model."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from visdis.corpus.feature_writer import FeatureWriter
from visdis.corpus.imported import Imported, ImportedEncoder
from visdis.encoders import Encoders
from visdis.encoders.base import PictureEncoder
from visdis.images.decode import decode
from visdis.model.arrays import Arrays, Floats, Vectors
from visdis.model.features import Patches
from visdis.model.phrases import Phrases
from visdis.progress import Progress, while_waiting
from visdis.sources.queries.vocabulary import phrases_for, plain_word, shipped_vectors, vocabulary
from visdis.store import Store

_PHRASES_PER_BATCH = 16  # about a second on a laptop, which is how soon Cancel is noticed


def siglip_store_key(encoder_key: str) -> str:
    """Return the key under which a SigLIP encoder's embeddings of pictures are stored without their feature maps."""
    return f"{encoder_key}|vector"


@dataclass(frozen=True)
class FeatureStore:
    """The embeddings of a run's backbone and of SigLIP. What it has to compute, it stores."""

    store: Store
    encoders: Encoders
    backbone: str
    progress: Progress
    imported: Imported = field(default_factory=Imported)

    @property
    def siglip_key(self) -> str:
        """The store's key for SigLIP's embeddings of pictures."""
        return self.imported.siglip_key or siglip_store_key(self.encoder(self.encoders.text.pictures).key)

    @property
    def phrases_key(self) -> str:
        """The store's key for SigLIP's embeddings of phrases."""
        return self.imported.phrases_key or self.encoders.text.key

    def encoder(self, backbone: str = "") -> PictureEncoder:
        """Return the encoder of the run's backbone, unless another is named."""
        name = backbone or self.backbone
        own = self.encoders.pictures(name)
        if name in self.imported.backbone_keys:
            return ImportedEncoder(self.imported.backbone_keys[name], own)
        return own

    def vectors(self, ids: Sequence[str], backbone: str = "") -> Vectors:
        """Return each stored picture's embedding and thumbnail, by its id."""
        step = "Embedding the pictures with SigLIP" if backbone == self.encoders.text.pictures else "Computing features"
        encoder = self.encoder(backbone)
        vectors = self.store.computed.vectors(encoder.key, set(ids))
        lacking = [id for id in dict.fromkeys(ids) if id not in vectors]
        if not lacking:
            return vectors
        writer = FeatureWriter(self.store, 0, encoder, vectors)
        try:
            with while_waiting(self.progress) as report:
                for done, id in enumerate(lacking):
                    report(step, done, len(lacking))
                    writer.add_picture(id, decode(self.store.pictures.get(id)))
                writer.finish()
        finally:
            writer.save()
        return vectors

    def with_maps(self, ids: Sequence[str]) -> tuple[Floats, Patches]:
        """Return the backbone's embeddings of stored pictures and their feature maps, in the order of the ids."""
        vectors = self.vectors(ids)
        embeddings = np.stack([vectors[id][0] for id in ids])
        return embeddings, self.store.computed.patches(self.encoder().key, ids)

    def siglip_embeddings(self, ids: Sequence[str], *, optional: bool = False) -> Arrays:
        """Return SigLIP's embeddings of stored pictures, by id."""
        if not ids:
            return {}
        embeddings = self._read(self.siglip_key, ids)
        lacking = [id for id in dict.fromkeys(ids) if id not in embeddings]
        if lacking and (self.imported.may_embed_optional or not optional):
            vectors = self.vectors(lacking, self.encoders.text.pictures)
            embeddings |= self._write(self.siglip_key, {id: vector for id, (vector, _) in vectors.items()})
        return embeddings

    def phrases(self, texts: Sequence[str]) -> Floats:
        """Return SigLIP's embeddings of the texts, of shape (texts, d)."""
        embeddings = self._phrases(texts, optional=False)
        return np.array([embeddings[text] for text in texts])

    def available_phrases(self, texts: Sequence[str]) -> Arrays:
        """Return SigLIP's embeddings of texts that a run can do without, by text."""
        return self._phrases(texts, optional=True)

    def vocabulary(self, keyword: str, entry: Mapping[str, Sequence[str]] = {}, queries: Iterable[str] = ()) -> Phrases:
        """Return all the phrases and nouns that a keyword's pictures are scored against."""
        nouns = shipped_vectors(self.encoders.text.key)
        if nouns is None:
            nouns = self.phrases(list(vocabulary().nouns))
        self.phrases([plain_word(keyword)])  # the one phrase that is not optional
        return phrases_for(keyword, entry, queries, self.available_phrases, nouns)

    def _phrases(self, texts: Sequence[str], *, optional: bool) -> Arrays:
        embeddings = self._read(self.phrases_key, texts)
        if self.imported.may_embed_optional or not optional:
            lacking = [text for text in dict.fromkeys(texts) if text not in embeddings]
            with while_waiting(self.progress) as report:
                for start in range(0, len(lacking), _PHRASES_PER_BATCH):
                    report("Embedding the phrases with SigLIP", start, len(lacking))
                    batch = lacking[start : start + _PHRASES_PER_BATCH]
                    computed = dict(zip(batch, self.encoders.text.encode(batch), strict=True))
                    embeddings |= self._write(self.phrases_key, computed)
        return {text: embeddings[text] for text in texts if text in embeddings}

    def _read(self, key: str, names: Iterable[str]) -> Arrays:
        stored = self.store.computed.vectors(key, dict.fromkeys(names))
        return {name: vector.astype(np.float32) for name, (vector, _) in stored.items()}

    def _write(self, key: str, embeddings: Arrays) -> Arrays:
        """Store embeddings, and return them rounded as a later run will read them."""
        self.store.computed.add_vectors(key, embeddings)
        return {name: vector.astype(np.float16).astype(np.float32) for name, vector in embeddings.items()}
