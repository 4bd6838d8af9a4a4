"""Which of a picture's copies stays."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from PIL import Image

from visdis.auditing.findings import Issue, Row
from visdis.model.arrays import Floats, Rows
from visdis.store.pictures import PictureFiles


def with_duplicates(rows: list[Row], first: Rows, whole: Floats, files: PictureFiles) -> list[Row]:
    """One stays: in the right class if any is, for training rather than for a test, and else the larger and earlier."""
    copies = defaultdict(list)
    for at, original in enumerate(first):
        copies[original].append(at)
    for some in (some for some in copies.values() if len(some) > 1):
        best: dict[str, int] = {}  # of each class
        for at in sorted(some, key=lambda at: (_is_held_out(rows[at]), _size_and_age(rows[at], files))):
            best.setdefault(rows[at].label, at)
        kept = min(
            best.values(), key=lambda at: (bool(rows[at].issue), _is_held_out(rows[at]), -round(rows[at].score, 1))
        )
        for at in set(some) - {kept}:
            rows[at] = _as_copy(rows[at], rows[kept], float(whole[at] @ whole[kept]))
    return rows


def _is_held_out(row: Row) -> bool:
    return row.split not in ("", "train")


def _size_and_age(row: Row, files: PictureFiles) -> tuple[int, int]:
    """The largest first, and then the oldest file. A table's rows keep their order."""
    for path in (Path(row.hit.location), files.path(row.picture)):  # the store's may be shrunk
        with suppress(OSError, ValueError, Image.DecompressionBombError), Image.open(path) as image:
            return -image.width * image.height, path.stat().st_mtime_ns * (not row.lines)
    return 0, 0


def _as_copy(row: Row, original: Row, likeness: float) -> Row:
    across = ["classes"] * (row.label != original.label) + ["splits"] * (row.split != original.split)
    reason = f"copy of {original.hit.file}" + (f", across {' and '.join(across)}" if across else "")
    sureness = len(across) + likeness
    return replace(
        row,
        issue=Issue.DUPLICATE,
        suggested=None,
        group="",
        original=original.hit.file,
        reason=reason,
        sureness=sureness,
    )
