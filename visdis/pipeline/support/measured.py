"""Lets the measurements that come with a source stand in for the store's, and so for the model."""

from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import dataclass

from PIL import Image

from visdis.encoders.base import PictureEncoder
from visdis.model.arrays import Vectors
from visdis.model.features import Features, Patches
from visdis.packs.measurements import Kind, Measurements
from visdis.store import Store
from visdis.store.computed import Computed


def with_measurements(store: Store, measured: Measurements | None) -> Store:
    if measured:
        store = copy(store)
        store.computed = _Layered(store, measured)
    return store


@dataclass(frozen=True)
class MeasuredEncoder:
    """The machine's own encoder, for the few pictures that are new, under the key of those that are measured."""

    key: str
    own: PictureEncoder
    warning: str = ""

    @property
    def batch_size(self) -> int:
        return self.own.batch_size

    def encode(self, images: Sequence[Image.Image]) -> Features:
        return self.own.encode(images)


class _Layered(Computed):
    def __init__(self, store: Store, measured: Measurements) -> None:
        super().__init__(store.database)
        self.held = store.computed.held
        self._measured, self._whole = measured, measured.table(Kind.WHOLE)

    def embedded(self, model: str) -> set[str]:
        return super().embedded(model) | (self._whole.keys() if model == self._measured.key else set())

    def vectors(self, model: str, pictures: Iterable[str]) -> Vectors:
        if model != self._measured.key:
            return super().vectors(model, pictures)
        ids, thumbnails = set(pictures), self._measured.table(Kind.THUMBNAIL)
        held = {id: (self._whole[id], thumbnails[id]) for id in ids if id in self._whole}
        return held | super().vectors(model, ids - held.keys())

    def patches(self, model: str, pictures: Sequence[str]) -> Patches:
        if model != self._measured.key:
            return super().patches(model, pictures)
        stored = super().patches
        return Patches.join(
            [self._measured.patches(id) if id in self._whole else stored(model, [id]) for id in pictures]
        )
