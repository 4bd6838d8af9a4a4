"""The train and test split, with no near duplicate across it."""

from collections.abc import Iterable, Sequence

from visdis.model.arrays import Vectors
from visdis.types import Index, Picture


def held_for_test(senses: Iterable[Sequence[Picture]], vectors: Vectors, share: float) -> set[str]:
    """The ids of about `share` of each sense's pictures, and of at least one where the sense has two."""
    # An id is a hash, so its order is a shuffle that every export repeats.
    senses = sorted((sorted(sense, key=lambda picture: picture.id) for sense in senses), key=len)
    pictures = [picture for sense in senses for picture in sense]
    index = Index.of(pictures, vectors)
    in_test: dict[int, bool] = {}
    for sense in senses:  # the small ones first, as they have no picture to spare
        rows = index.rows(sense).tolist()
        wanted = min(max(1, round(share * len(rows))), len(rows) - 1) - sum(in_test.get(row, False) for row in rows)
        free = [row for row in rows if row not in in_test]
        in_test.update((row, place < wanted) for place, row in enumerate(free))
    test = {picture.id for picture in pictures if in_test[index.row[picture.id]]}
    while leaks := _leaks(pictures, test, vectors):
        test -= leaks
    return test


def _leaks(pictures: Sequence[Picture], test: set[str], vectors: Vectors) -> set[str]:
    """A picture joins only the first that it resembles. With the training pictures first, none can hide."""
    index = Index.of(sorted(pictures, key=lambda picture: picture.id in test), vectors)
    return {id for id in test if index.pictures[index.row[id]].id not in test}
