"""WebDataset's tar shards and Hugging Face's Parquet shards, read where they lie, a picture at a time."""

import gzip
import json
import re
import tarfile
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import accumulate, groupby, islice
from pathlib import Path, PurePosixPath
from typing import Any

from visdis.errors import BadPicture, VisdisError
from visdis.images.decode import MAX_BYTES
from visdis.sources.files.archive import open_tar
from visdis.sources.files.folders import PICTURE_SUFFIXES, SIDECAR_SUFFIXES, Folders, is_hidden, shown
from visdis.sources.files.grids import parquet_grid
from visdis.sources.files.ranked import RankedHit
from visdis.sources.files.rows import described
from visdis.sources.files.tables import standard_row
from visdis.sources.web.flickr import LICENCES
from visdis.types import Hit, Skipped

MAX_PICTURES = 2_000_000  # in all the shards of a source, whose names and captions are held in memory
_TARS = (".tar", ".tar.gz", ".tgz")
_LONGEST_SIDECAR = 1_000_000
# A tar's member by offset and size, or a Parquet file's row. The slash lets a check for links see the shard.
_LOCATION = re.compile(r"(.+)/::(\d+)(?::(\d+))?", re.DOTALL)


def is_tar(path: Path) -> bool:
    return path.name.lower().endswith(_TARS)


def is_shard(path: Path) -> bool:
    """Whether a file that is given by itself is one, and no mere archive or table."""
    if not is_tar(path):
        return path.suffix.lower() == ".parquet" and _picture_column(_parquet(path)) is not None
    with _explained(path), tarfile.open(path) as tar:
        samples = [[member.name for member in members] for _, members in islice(groupby(tar, _key), 4)]
    return bool(samples) and all(
        len(names) > 1 and "/" not in names[0] and any(name.endswith(SIDECAR_SUFFIXES) for name in names)
        for names in samples
    )


def _key(member: tarfile.TarInfo) -> str:
    """The files of one sample are neighbours, and share their name up to its first dot."""
    return re.sub(r"\.[^/]*$", "", member.name)


def shard_of(location: str) -> Path | None:
    return Path(found[1]) if (found := _LOCATION.fullmatch(location)) else None


@dataclass
class Shards:
    """What some shards hold, apart from the pictures' bytes."""

    hits: list[RankedHit] = field(default_factory=list)
    folders: list[Folders] = field(default_factory=list)  # of each hit
    skipped: list[Skipped] = field(default_factory=list)

    def add(self, path: Path, name: str) -> None:
        above, seen = PurePosixPath(name).parts[:-1], dict[Folders, Folders]()
        with _explained(path):
            for hit, inner in self._in_tar(path, name) if is_tar(path) else self._in_parquet(path, name):
                self.hits.append(hit)
                self.folders.append(seen.setdefault(inner, above + inner))
                self._check(0)

    def _check(self, coming: int) -> None:
        if len(self.hits) + coming > MAX_PICTURES:
            raise VisdisError(f"The shards hold over {MAX_PICTURES:,} pictures. Give a folder with fewer of them.")

    def _in_tar(self, path: Path, name: str) -> Iterator[tuple[RankedHit, Folders]]:
        with open_tar(path) as tar:
            files = (m for m in tar if m.isfile() and not any(map(is_hidden, PurePosixPath(m.name).parts)))
            for _, members in groupby(files, _key):
                record: dict[str, Any] = {}
                pictures = []
                for member in members:
                    suffix = PurePosixPath(member.name).suffix.lower()
                    if suffix in SIDECAR_SUFFIXES and member.size <= _LONGEST_SIDECAR:
                        data = tar.extractfile(member).read()  # type: ignore[union-attr]
                        record |= sidecar_record(f"{name}/{shown(member.name)}", data, self.skipped)
                    else:
                        pictures.append(member)
                named = [member for member in pictures if PurePosixPath(member.name).suffix.lower() in PICTURE_SUFFIXES]
                row = standard_row(record)
                for member in pictures:
                    file = f"{name}/{shown(member.name.removeprefix('./'))}"
                    if named and member not in named:
                        self.skipped.append(Skipped(file, "not a picture"))
                        continue
                    hit = described(Hit(file, f"{path}/::{member.offset_data}:{member.size}"), row)
                    # A tar of loose pictures alone stands for a folder.
                    inner = PurePosixPath(member.name).parts[:-1] or (() if record else (path.name.partition(".t")[0],))
                    yield RankedHit(row["keyword"] * bool(row["query"]), row["query"], hit, row["sense"]), inner

    def _in_parquet(self, path: Path, name: str) -> Iterator[tuple[RankedHit, Folders]]:
        file = _parquet(path)
        self._check(file.metadata.num_rows)
        own, rows = str(_picture_column(file)).removesuffix(".bytes"), parquet_grid(file)
        header = next(rows)
        for number in range(file.metadata.num_rows):
            record = dict(zip(header, next(rows, ()), strict=False))
            row, inner = standard_row(record), PurePosixPath((record.get(own) or {}).get("path") or "")
            hit = described(Hit(f"{name}/{number}" + f"-{inner.name}" * bool(inner.name), f"{path}/::{number}"), row)
            yield RankedHit(row["keyword"] * bool(row["query"]), row["query"], hit, row["sense"]), ()


def sidecar_record(file: str, data: bytes | str, skipped: list[Skipped]) -> dict[str, Any]:
    """What the file beside a picture says. One that cannot be parsed is added to `skipped`."""
    suffix = PurePosixPath(file).suffix.lower()
    text = data.decode(errors="replace") if isinstance(data, bytes) else data
    if suffix != ".json":
        return {"caption" if suffix == ".txt" else "class": text.strip()}
    try:
        record = dict(json.loads(text))
    except (ValueError, TypeError, RecursionError):
        skipped.append(Skipped(file, "not a JSON object, so its picture has no caption or credit from it"))
        return {}
    if {"category", "subcategory"} <= record.keys() and record.keys() & {"extension", "filename"}:
        # gallery-dl's category is the site, and its label the name of a size.
        site, _ = record.pop("category"), record.pop("label", None)
        if site == "flickr" and (licence := LICENCES.get(str(record.get("license")))):
            record["license"], record["license_url"] = licence
    return record


def read_shards(hits: Sequence[Hit]) -> Iterator[tuple[Hit, bytes | BadPicture]]:
    """Each shard is opened once, and read from its start to its end."""
    wanted: dict[Path, dict[tuple[int, int], list[Hit]]] = defaultdict(lambda: defaultdict(list))
    for hit in hits:
        if found := _LOCATION.fullmatch(hit.location):
            wanted[Path(found[1])][int(found[2]), int(found[3] or 0)].append(hit)
    for path, places in wanted.items():
        try:
            with _explained(path):
                for place, data in (_from_tar if is_tar(path) else _from_parquet)(path, sorted(places)):
                    yield from ((hit, data) for hit in places.pop(place))
        except VisdisError:
            pass
        yield from ((hit, BadPicture("its shard is damaged or gone")) for some in places.values() for hit in some)


def _from_tar(path: Path, places: list[tuple[int, int]]) -> Iterator[tuple[tuple[int, int], bytes]]:
    with path.open("rb") if path.suffix.lower() == ".tar" else gzip.open(path) as file:
        for offset, size in places:
            file.seek(offset)
            yield (offset, size), file.read(min(size, MAX_BYTES + 1))


def _from_parquet(path: Path, places: list[tuple[int, int]]) -> Iterator[tuple[tuple[int, int], bytes]]:
    file = _parquet(path)
    column = str(_picture_column(file))
    starts = [0, *accumulate(file.metadata.row_group(group).num_rows for group in range(file.num_row_groups))]
    for group, some in groupby(places, lambda place: bisect_right(starts, place[0]) - 1):
        rows = {row for row, _ in some}
        cells = (cell for batch in file.iter_batches(16, [group], [column]) for cell in batch.column(0))
        for row, cell in zip(range(starts[group], max(rows) + 1), cells, strict=False):
            if row in rows:
                value = cell.as_py()
                yield (row, 0), (value["bytes"] if isinstance(value, dict) else value) or b""


def _parquet(path: Path) -> Any:
    from pyarrow.parquet import ParquetFile

    with _explained(path):
        return ParquetFile(path, buffer_size=2**20, pre_buffer=False)


def _picture_column(file: Any) -> str | None:
    """The first column of bytes that is not empty, as it is where a table only names its pictures' files."""
    for place, column in enumerate(file.schema):
        if column.physical_type == "BYTE_ARRAY" and column.logical_type.type == "NONE" and file.metadata.num_rows:
            chunk = file.metadata.row_group(0).column(place)
            if not (chunk.statistics and chunk.statistics.null_count == chunk.num_values):
                return str(column.path)
    return None


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except VisdisError:
        raise
    except Exception as error:  # each format has errors of its own
        raise VisdisError(f"Cannot read {path} ({str(error).splitlines()[0]}). Download or write it again.") from error
