"""The train and test split, with no copy of a picture across it."""

from collections.abc import Iterable, Sequence

from visdis.types import Index, Picture


def held_for_test(senses: Iterable[Sequence[Picture]], index: Index, share: float) -> set[str]:
    """Return the ids of about `share` of each sense's pictures, and of at least one where the sense has two."""
    in_test: dict[int, bool] = {}
    for sense in sorted(senses, key=len):  # the small ones first, as they have no picture to spare
        # An id is a hash, so its order is a shuffle that every export repeats.
        rows = index.rows(sorted(sense, key=lambda picture: picture.id)).tolist()
        wanted = min(max(1, round(share * len(rows))), len(rows) - 1)
        wanted -= sum(in_test.get(row, False) for row in rows)
        free = [row for row in rows if row not in in_test]
        in_test.update((row, number < wanted) for number, row in enumerate(free))
    return {id for id, row in index.row.items() if in_test[row]}
