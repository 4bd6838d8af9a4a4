"""The image-text model's vectors: from the source if it brings them, else from the store, else from the model."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from visdis.method.arrays import Arrays, Floats
from visdis.method.meaning import Phrases
from visdis.packs.measurements import Kind
from visdis.progress import while_waiting
from visdis.sources.queries.vocabulary import phrases_for, plain_word, shipped_vectors, vocabulary

if TYPE_CHECKING:
    from visdis.pipeline.context import RunContext

_PHRASES_AT_ONCE = 16  # about a second on a laptop, which is how soon Cancel is noticed


def store_key(kind: Kind, encoder: str) -> str:
    """What vectors of a kind are stored under, given the key of their encoder."""
    return encoder if kind == Kind.PHRASE else f"{encoder}|vector"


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
        known = self._phrases(texts)
        return np.array([known[text] for text in texts])

    def _phrases(self, texts: Sequence[str], *, optional: bool = False) -> Arrays:
        known = self._known(Kind.PHRASE, texts, lambda _: {})
        lacking = [text for text in texts if text not in known and not (optional and self.context.packed)]
        encoder = self.context.encoders.text
        with while_waiting(self.context.progress) as report:
            for start in range(0, len(lacking), _PHRASES_AT_ONCE):
                report("Reading the words' meaning", start, len(lacking))
                batch = lacking[start : start + _PHRASES_AT_ONCE]
                known |= self._known(Kind.PHRASE, batch, lambda new: dict(zip(new, encoder.encode(new), strict=True)))
        return {text: known[text].astype(np.float32) for text in texts if text in known}

    def vocabulary(self, keyword: str, queries: Iterable[str] = ()) -> Phrases:
        """All that a keyword's pictures are scored against."""
        nouns = shipped_vectors(self.context.encoders.text.key)
        if nouns is None:
            nouns = self.phrases(list(vocabulary().nouns))
        self.phrases([plain_word(keyword)])  # the one phrase that is not optional
        return phrases_for(keyword, queries, partial(self._phrases, optional=True), nouns)

    def _known(self, kind: Kind, names: Sequence[str], compute: Callable[[list[str]], Arrays]) -> Arrays:
        context, text, known = self.context, self.context.encoders.text, {}
        if context.measured and context.measured.models.phrases == text.key:
            known = context.measured.vectors(kind, names)
        if lacking := [name for name in dict.fromkeys(names) if name not in known]:
            encoder = text.key if kind == Kind.PHRASE else context.encoder(text.pictures).key
            key = store_key(kind, encoder)
            known |= {name: whole for name, (whole, _) in context.store.computed.vectors(key, lacking).items()}
            if (lacking := [name for name in lacking if name not in known]) and (computed := compute(lacking)):
                context.store.computed.add_vectors(key, computed)
                known |= {name: vector.astype(np.float16) for name, vector in computed.items()}
        return known
