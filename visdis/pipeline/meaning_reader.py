"""The image-text model's vectors: from the source if it brings them, else from the store, else from the model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from visdis.method.arrays import Arrays, Floats
from visdis.packs.measurements import Kind
from visdis.progress import while_waiting
from visdis.sources.queries.vocabulary import PERSON, phrases_for, shipped_vectors

if TYPE_CHECKING:
    from visdis.pipeline.context import RunContext

_PHRASES_AT_ONCE = 16  # about a second on a laptop, which is how soon Cancel is noticed


def store_key(kind: Kind, encoder: str, keyword: str = "") -> str:
    """What vectors of a kind are stored under, given the key of their encoder."""
    return {Kind.PHRASE: encoder, Kind.MEANING: f"{encoder}|vector", Kind.WORD_MAP: f"{encoder}|map|{keyword}"}[kind]


@dataclass(frozen=True)
class MeaningReader:
    context: "RunContext"

    def pictures(self, ids: Sequence[str], *, optional: bool = False) -> Arrays:
        """By id. A pack leaves out the `optional` ones that it lacks, as it is to need no model."""
        context = self.context

        def embed(lacking: list[str]) -> Arrays:
            if optional and context.packed:
                return {}
            return {id: whole for id, (whole, _) in context.vectors(lacking, context.encoders.text.pictures).items()}

        return {id: vector.astype(np.float32) for id, vector in self._known(Kind.MEANING, ids, embed).items()}

    def phrases(self, texts: Sequence[str]) -> Floats:
        """Shape (texts, d)."""
        encoder = self.context.encoders.text
        known = dict(shipped_vectors(encoder.key))
        lacking = [text for text in dict.fromkeys(texts) if text not in known]
        known |= self._known(Kind.PHRASE, lacking, lambda _: {})
        lacking = [text for text in lacking if text not in known]
        with while_waiting(self.context.progress) as report:
            for start in range(0, len(lacking), _PHRASES_AT_ONCE):
                report("Reading the words' meaning", start, len(lacking))
                batch = lacking[start : start + _PHRASES_AT_ONCE]
                known |= self._known(Kind.PHRASE, batch, lambda new: dict(zip(new, encoder.encode(new), strict=True)))
        return np.array([known[text] for text in texts], dtype=np.float32)

    def word_maps(self, ids: Sequence[str]) -> Arrays:
        """Where in each picture the model sees the best of the keyword's phrases rather than a person."""
        context, text = self.context, self.context.encoders.text

        def locate(lacking: list[str]) -> Arrays:
            phrases = phrases_for(context.request.keyword)
            words = self.phrases([PERSON, *(phrases.texts[at] for at in phrases.related)])
            whole, patches = context.features(lacking, text.pictures)
            pointers = text.in_patches(words[1:][(whole @ words[1:].T).argmax(axis=1)] - words[0])
            return {id: patches[at : at + 1].maps(pointers[at : at + 1]).ravel() for at, id in enumerate(lacking)}

        return self._known(Kind.WORD_MAP, ids, locate)

    def _known(self, kind: Kind, names: Sequence[str], compute: Callable[[list[str]], Arrays]) -> Arrays:
        context, text, known = self.context, self.context.encoders.text, {}
        if context.measured and context.measured.models.phrases == text.key:
            table, suffix = context.measured.table(kind), f" {context.request.keyword}" * (kind == Kind.WORD_MAP)
            known = {name: table[name + suffix] for name in names if name + suffix in table}
        if lacking := [name for name in dict.fromkeys(names) if name not in known]:
            encoder = text.key if kind == Kind.PHRASE else context.encoder(text.pictures).key
            key = store_key(kind, encoder, context.request.keyword)
            known |= {name: whole for name, (whole, _) in context.store.computed.vectors(key, lacking).items()}
            if (lacking := [name for name in lacking if name not in known]) and (computed := compute(lacking)):
                context.store.computed.add_vectors(key, computed)
                known |= {name: vector.astype(np.float16) for name, vector in computed.items()}
        return known
