"""Reads WebDataset's tar shards and Hugging Face's Parquet shards without unpacking them."""

import gzip
import json
import re
import tarfile
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import accumulate, chain, groupby, islice
from pathlib import Path, PurePosixPath
from typing import Any

from visdis.errors import BadPicture, VisdisError
from visdis.images.decode import MAX_BYTES
from visdis.sources.files.archive import open_tar
from visdis.sources.files.folders import PICTURE_SUFFIXES, SIDECAR_SUFFIXES, Folders, is_hidden, shown
from visdis.sources.files.grids import parquet_grid
from visdis.sources.files.ranked import RankedHit
from visdis.sources.files.rows import as_ranked_hit
from visdis.sources.files.tables import standard_row
from visdis.sources.web.flickr import LICENCES
from visdis.types import Hit, Skipped

MAX_PICTURES = 2_000_000  # in all the shards of a source, whose names and captions are held in memory
_TAR_SUFFIXES = (".tar", ".tar.gz", ".tgz")
_MAX_SIDECAR_BYTES = 1_000_000
_PROBED_SAMPLES = 4  # at the start of a tar, which tell a shard from an ordinary archive
_PICTURES_PER_BATCH = 16  # read from a Parquet file at once
# A picture's location is "SHARD/::OFFSET:SIZE" in a tar, and "SHARD/::ROW" in a Parquet file. With the slash, a check
# for links sees the shard as a part of the path.
_LOCATION = re.compile(r"(.+)/::(\d+)(?::(\d+))?", re.DOTALL)

_Position = tuple[int, int]  # the offset and size in a tar, or the row and 0 in a Parquet file


def is_tar(path: Path) -> bool:
    return path.name.lower().endswith(_TAR_SUFFIXES)


def is_shard(path: Path) -> bool:
    """Return whether a file is a shard, and not an ordinary archive or table."""
    if is_tar(path):
        return _is_webdataset(path)
    return path.suffix.lower() == ".parquet" and _picture_column(_open_parquet(path)) is not None


def _is_webdataset(path: Path) -> bool:
    """Return whether a tar starts with samples that each have a sidecar file and are in no folder."""
    samples = []
    with _shard_errors(path), tarfile.open(path) as tar:
        for _, members in islice(groupby(tar, _sample_key), _PROBED_SAMPLES):
            samples.append([member.name for member in members])
    for names in samples:
        has_sidecar = len(names) > 1 and any(name.endswith(SIDECAR_SUFFIXES) for name in names)
        if not has_sidecar or "/" in names[0]:
            return False
    return bool(samples)


def _sample_key(member: tarfile.TarInfo) -> str:
    """Return the member's name up to its first dot, which the neighbouring files of one sample share."""
    return re.sub(r"\.[^/]*$", "", member.name)


def shard_of(location: str) -> Path | None:
    """Return the shard that a hit's location is in, or None if it is in none."""
    match = _LOCATION.fullmatch(location)
    if match is None:
        return None
    return Path(match[1])


@dataclass
class Shards:
    """An index of some shards: all that they hold, apart from the pictures' bytes."""

    hits: list[RankedHit] = field(default_factory=list)
    folders: list[Folders] = field(default_factory=list)  # of each hit, both around its shard and inside it
    skipped: list[Skipped] = field(default_factory=list)

    def add(self, path: Path, name: str) -> None:
        """Add the pictures of one shard. `name` is its path within the source."""
        outer_folders = PurePosixPath(name).parts[:-1]
        shared_tuples: dict[Folders, Folders] = {}  # so that a million hits do not each hold their own
        index = self._index_tar if is_tar(path) else self._index_parquet
        with _shard_errors(path):
            for hit, inner_folders in index(path, name):
                self.hits.append(hit)
                self.folders.append(shared_tuples.setdefault(inner_folders, outer_folders + inner_folders))
                _check_count(len(self.hits))

    def _index_tar(self, path: Path, name: str) -> Iterator[tuple[RankedHit, Folders]]:
        """Yield each picture of a tar, with its folders inside the tar."""
        with open_tar(path) as tar:
            for _, members in groupby(filter(_is_visible_file, tar), _sample_key):
                record, pictures = self._read_sample(tar, members, name)
                row = standard_row(record)
                for member in pictures:
                    hit = Hit(_member_name(name, member), f"{path}/::{member.offset_data}:{member.size}")
                    folders = PurePosixPath(member.name).parts[:-1]
                    if not folders and not record:  # a tar of loose pictures stands for a folder of its name
                        folders = (path.name.partition(".t")[0],)
                    yield as_ranked_hit(hit, row), folders

    def _read_sample(
        self, tar: tarfile.TarFile, members: Iterator[tarfile.TarInfo], name: str
    ) -> tuple[dict[str, Any], list[tarfile.TarInfo]]:
        """Return what the sidecar files of one sample say, and the members that may be its pictures."""
        record: dict[str, Any] = {}
        pictures = []
        others = []
        for member in members:
            suffix = PurePosixPath(member.name).suffix.lower()
            if suffix in SIDECAR_SUFFIXES and member.size <= _MAX_SIDECAR_BYTES:
                data = tar.extractfile(member).read()  # type: ignore[union-attr]
                record |= sidecar_record(f"{name}/{shown(member.name)}", data, self.skipped)
            elif suffix in PICTURE_SUFFIXES:
                pictures.append(member)
            else:
                others.append(member)
        if not pictures:  # a picture may have an unknown suffix
            return record, others
        for member in others:
            self.skipped.append(Skipped(_member_name(name, member), "not a picture"))
        return record, pictures

    def _index_parquet(self, path: Path, name: str) -> Iterator[tuple[RankedHit, Folders]]:
        """Yield each picture of a Parquet file, which has no folders inside it."""
        file = _open_parquet(path)
        _check_count(len(self.hits) + file.metadata.num_rows)
        image_column = str(_picture_column(file)).removesuffix(".bytes")
        rows = parquet_grid(file)
        header = next(rows)
        for number in range(file.metadata.num_rows):
            record = dict(zip(header, next(rows, ()), strict=False))
            image = record.get(image_column) or {}
            original_name = PurePosixPath(image.get("path") or "").name
            hit_name = f"{name}/{number}"
            if original_name:
                hit_name += f"-{original_name}"
            yield as_ranked_hit(Hit(hit_name, f"{path}/::{number}"), standard_row(record)), ()


def _check_count(pictures: int) -> None:
    if pictures > MAX_PICTURES:
        raise VisdisError(f"The shards hold over {MAX_PICTURES:,} pictures. Give a folder with fewer of them.")


def _is_visible_file(member: tarfile.TarInfo) -> bool:
    return member.isfile() and not any(map(is_hidden, PurePosixPath(member.name).parts))


def _member_name(shard_name: str, member: tarfile.TarInfo) -> str:
    return f"{shard_name}/{shown(member.name.removeprefix('./'))}"


def sidecar_record(file: str, data: bytes | str, skipped: list[Skipped]) -> dict[str, Any]:
    """Return what a picture's .txt, .cls or .json file says. One that cannot be parsed is added to `skipped`."""
    suffix = PurePosixPath(file).suffix.lower()
    text = data.decode(errors="replace") if isinstance(data, bytes) else data
    if suffix == ".txt":
        return {"caption": text.strip()}
    if suffix != ".json":
        return {"class": text.strip()}
    try:
        record = dict(json.loads(text))
    except (ValueError, TypeError, RecursionError):
        skipped.append(Skipped(file, "not a JSON object, so its picture has no caption or credit from it"))
        return {}
    is_from_gallery_dl = {"category", "subcategory"} <= record.keys() and record.keys() & {"extension", "filename"}
    if is_from_gallery_dl:
        # Neither of these is a class: its category is the site, and its label is the name of a size.
        site = record.pop("category")
        record.pop("label", None)
        licence_number = str(record.get("license"))
        if site == "flickr" and licence_number in LICENCES:
            record["license"], record["license_url"] = LICENCES[licence_number]
    return record


def read_shards(hits: Sequence[Hit]) -> Iterator[tuple[Hit, bytes | BadPicture]]:
    """Yield each hit that is in a shard, with its bytes or the reason for none. Each shard is read once, in order."""
    hits_by_shard: dict[Path, dict[_Position, list[Hit]]] = defaultdict(lambda: defaultdict(list))
    for hit in hits:
        match = _LOCATION.fullmatch(hit.location)
        if match:
            shard, start, size = match.groups(default="0")
            hits_by_shard[Path(shard)][int(start), int(size)].append(hit)
    for path, unread in hits_by_shard.items():
        read = _read_from_tar if is_tar(path) else _read_from_parquet
        with suppress(VisdisError), _shard_errors(path):  # the hits that are left unread get their reason below
            for position, data in read(path, sorted(unread)):
                for hit in unread.pop(position):
                    yield hit, data
        for hit in chain.from_iterable(unread.values()):
            yield hit, BadPicture("its shard is damaged or gone")


def _read_from_tar(path: Path, positions: list[_Position]) -> Iterator[tuple[_Position, bytes]]:
    with path.open("rb") if path.suffix.lower() == ".tar" else gzip.open(path) as file:
        for offset, size in positions:
            file.seek(offset)
            yield (offset, size), file.read(min(size, MAX_BYTES + 1))


def _read_from_parquet(path: Path, positions: list[_Position]) -> Iterator[tuple[_Position, bytes]]:
    """Yield the pictures at sorted positions. A row group is read only as far as its last wanted row."""
    file = _open_parquet(path)
    column = str(_picture_column(file))
    group_sizes = [file.metadata.row_group(group).num_rows for group in range(file.num_row_groups)]
    group_starts = [0, *accumulate(group_sizes)]
    rows_by_group = defaultdict(set)
    for row, _ in positions:
        rows_by_group[bisect_right(group_starts, row) - 1].add(row)
    for group, wanted_rows in rows_by_group.items():
        batches = file.iter_batches(_PICTURES_PER_BATCH, [group], [column])
        cells = chain.from_iterable(batch.column(0) for batch in batches)
        rows = range(group_starts[group], max(wanted_rows) + 1)
        for row, cell in zip(rows, cells, strict=False):
            if row in wanted_rows:
                yield (row, 0), _picture_bytes(cell.as_py())


def _picture_bytes(value: Any) -> bytes:
    """Return the bytes in a cell of raw bytes or of Hugging Face's image type."""
    if isinstance(value, dict):
        value = value["bytes"]
    return value or b""


def _open_parquet(path: Path) -> Any:
    from pyarrow.parquet import ParquetFile

    with _shard_errors(path):
        return ParquetFile(path, buffer_size=2**20, pre_buffer=False)


def _picture_column(file: Any) -> str | None:
    """Return the first column of bytes that is not empty. A table that only names its pictures' files has none."""
    if not file.metadata.num_rows:
        return None
    for index, column in enumerate(file.schema):
        if column.physical_type != "BYTE_ARRAY" or column.logical_type.type != "NONE":
            continue
        chunk = file.metadata.row_group(0).column(index)
        is_empty = chunk.statistics and chunk.statistics.null_count == chunk.num_values
        if not is_empty:
            return str(column.path)
    return None


@contextmanager
def _shard_errors(path: Path) -> Iterator[None]:
    """Turn whatever a library raises on a damaged shard into a message for the user."""
    try:
        yield
    except VisdisError:
        raise
    except Exception as error:  # each format has errors of its own
        raise VisdisError(f"Cannot read {path} ({str(error).splitlines()[0]}). Download or write it again.") from error
