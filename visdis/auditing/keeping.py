"""Chooses which of a picture's copies stays, and marks the others as duplicates."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from PIL import Image

from visdis.auditing.findings import Issue, Row
from visdis.model.arrays import Floats, Rows
from visdis.store.pictures import PictureFiles


def with_duplicates(rows: Sequence[Row], originals: Rows, vectors: Floats, files: PictureFiles) -> list[Row]:
    """Return the rows with all but one of each picture's copies marked. `originals` is equal for copies."""
    copies_by_original = defaultdict(list)
    for index, original in enumerate(originals):
        copies_by_original[original].append(index)
    marked = list(rows)
    for copies in copies_by_original.values():
        if len(copies) == 1:
            continue
        kept = _best_copy(rows, copies, files)
        for index in set(copies) - {kept}:
            marked[index] = _as_copy(rows[index], rows[kept], float(vectors[index] @ vectors[kept]))
    return marked


def _best_copy(rows: Sequence[Row], copies: Sequence[int], files: PictureFiles) -> int:
    """Return the copy that stays: in the right class if any is, for training, and then the larger and the earlier."""

    def order_within_class(index: int) -> tuple[bool, tuple[int, int]]:
        return _is_held_out(rows[index]), _size_and_age(rows[index], files)

    def order_between_classes(index: int) -> tuple[bool, bool, float]:
        row = rows[index]
        return bool(row.issue), _is_held_out(row), -round(row.score, 1)

    best_by_class: dict[str, int] = {}
    for index in sorted(copies, key=order_within_class):
        best_by_class.setdefault(rows[index].label, index)
    return min(best_by_class.values(), key=order_between_classes)


def _is_held_out(row: Row) -> bool:
    return row.split not in ("", "train")


def _size_and_age(row: Row, files: PictureFiles) -> tuple[int, int]:
    """Return a key that puts the largest picture first, and then the oldest file. A table's rows keep their order."""
    for path in (Path(row.hit.location), files.path(row.picture)):  # the store's copy may be shrunk
        with suppress(OSError, ValueError, Image.DecompressionBombError), Image.open(path) as image:
            modified = 0 if row.lines else path.stat().st_mtime_ns
            return -image.width * image.height, modified
    return 0, 0


def _as_copy(row: Row, original: Row, cosine: float) -> Row:
    """Return a row as a duplicate. One that crosses classes or splits does more harm, so it is shown first."""
    crossed = []
    if row.label != original.label:
        crossed.append("classes")
    if row.split != original.split:
        crossed.append("splits")
    reason = f"copy of {original.hit.file}"
    if crossed:
        reason += f", across {' and '.join(crossed)}"
    return replace(
        row,
        issue=Issue.DUPLICATE,
        suggested=None,
        group="",
        original=original.hit.file,
        reason=reason,
        sureness=len(crossed) + cosine,
    )
