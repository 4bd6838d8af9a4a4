"""Splits a data set into train and test, and keeps all copies of a picture on one side."""

from collections.abc import Iterable, Sequence

from visdis.types import Index, Picture


def held_for_test(senses: Iterable[Sequence[Picture]], index: Index, share: float) -> set[str]:
    """Return the ids of about `share` of each sense's pictures, and of at least one where the sense has two.

    Copies of a picture share a row of `index`, so the split is made by rows.
    """
    is_test: dict[int, bool] = {}
    for pictures in sorted(senses, key=len):  # small senses choose first, because they have no picture to spare
        # An id is a hash, so sorting by it is a shuffle that every export repeats.
        rows = index.rows(sorted(pictures, key=lambda picture: picture.id)).tolist()
        test_size = max(1, round(share * len(rows)))
        test_size = min(test_size, len(rows) - 1)
        already_in_test = sum(is_test.get(row, False) for row in rows)
        undecided = [row for row in rows if row not in is_test]
        for number, row in enumerate(undecided):
            is_test[row] = already_in_test + number < test_size
    return {id for id, row in index.row.items() if is_test[row]}
