"""Evaluate: cross-validation for the labelled results, which stay in their bags. `visdis.evaluation` scores them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from visdis.types import Bag, Index, Picture

_FOLDS = 4


def folds(index: Index, bags: Sequence[Bag], tests: Sequence[Picture]) -> Iterator[tuple[list[Bag], list[Picture]]]:
    """Yield bags to learn from, each time with the test pictures of which they hold no copy.

    A test picture that is in no bag goes into the first fold. So there is only one fold if none is in a bag.
    """
    bag_rows: set[int] = set()
    for bag in bags:
        bag_rows.update(index.row[picture.id] for picture in bag.pictures)
    test_rows = [index.row.get(picture.id, -1) for picture in tests]
    shared_rows = sorted(bag_rows.intersection(test_rows))
    fold_by_row = {row: position % _FOLDS for position, row in enumerate(shared_rows)}
    for fold in sorted({0, *fold_by_row.values()}):
        training_bags = []
        for bag in bags:
            pictures = tuple(picture for picture in bag.pictures if fold_by_row.get(index.row[picture.id]) != fold)
            if pictures:
                training_bags.append(replace(bag, pictures=pictures))
        fold_tests = []
        for picture, row in zip(tests, test_rows, strict=True):
            if fold_by_row.get(row, 0) == fold:
                fold_tests.append(picture)
        yield training_bags, fold_tests
