"""What a folder of pictures holds, and what its names and text files say about them."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

from visdis.errors import VisdisError
from visdis.images.decode import is_picture
from visdis.sources.files.allowed_paths import AllowedPaths
from visdis.sources.files.grids import read_text
from visdis.types import Hit

# A file with one of these is taken for a picture until it is read. Any other is judged by its first bytes.
PICTURE_SUFFIXES = frozenset(
    ("", ".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".gif", ".bmp", ".tif", ".tiff", ".avif", ".heic", ".heif")
)
SIDECAR_SUFFIXES = (".txt", ".json", ".cls")
_CLUTTER = frozenset({"__macosx", "@eadir", "thumbs.db", "desktop.ini", "readme", "license", "licence"})
# Folders that cameras, dates and data set splits name: "DCIM", "100APPLE", "2024-05 Rome", "train2017".
_NOT_A_QUERY = re.compile(r"[\W\d_]+|\d{3}.*|(dcim|images?|photos|pictures|train|val|valid|validation|test)[\d_ -]*")
_KINDS = "train|val|valid|validation|dev|eval|test|pred"
_SPLIT = re.compile(
    rf"(?P<set>.+[ _-])??(?P<kind>{_KINDS})(?:ing)?"
    r"(?:[ _-]?(?:set|data|images?|imgs?|jpe?g|png))?(?:[\d_ -]*|-0.*)",
    re.IGNORECASE,
)

Folders = tuple[str, ...]  # from the top down to a picture


def splits_among(names: Iterable[str]) -> dict[str, str]:
    """The kind of each name that is a split. "seg_train" is one only beside "seg_test", as "steam train" is none."""
    found = {name: match for name in set(names) if (match := _SPLIT.fullmatch(name))}
    kinds = Counter(prefix for prefix, _ in {(match["set"], match["kind"].lower()) for match in found.values()})
    return {name: match["kind"].lower() for name, match in found.items() if not match["set"] or kinds[match["set"]] > 1}


def split_in(name: str) -> str:
    """The one kind of split among the words of a name such as "trainLabels", if there is one."""
    kinds = set(re.findall(rf"(?<![a-z])({_KINDS})(?:ing)?(?![a-z])", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower()))
    return kinds.pop() if len(kinds) == 1 else ""


def is_split(name: str) -> bool:
    return bool(splits_among([name])) or name.lower() in ("images", "data")


def group_depths(places: Sequence[Folders], top: int) -> dict[Folders, int]:
    """Where the first folder that is no split is, in each place that has one. The first `top` are mere wrappers."""
    distinct = set(places)
    splits = splits_among(name for folders in distinct for name in folders[top:])
    depths = {
        folders: at
        for folders in distinct
        for at in reversed(range(top, len(folders)))
        if not (folders[at] in splits or is_split(folders[at]))
    }
    parents = {folders[:at] for folders, at in depths.items()}
    # Beside "bus", it is the vehicle.
    return {f: len(f) - 1 for f in distinct if f and f[-1].lower() == "train" and f[:-1] in parents} | depths


def groups_of(places: Sequence[Folders], top: int) -> list[str]:
    """For each picture, the first of its folders that is no split, as words."""
    names = {folders: as_words(shown(folders[at])) for folders, at in group_depths(places, top).items()}
    return [names.get(folders, "") for folders in places]


def as_words(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).replace("_", " ").split())


def best_labels(groups: Sequence[str], stated: Sequence[str], *, forced: bool) -> Sequence[str]:
    """The pictures' folders, or else the classes that their sidecars state. One class for all is a site's name."""
    if are_queries(groups):
        return groups
    if len(set(stated) - {""}) > 1:
        return stated
    return groups if forced else [""] * len(groups)


def are_queries(groups: Sequence[str]) -> bool:
    """Whether most pictures lie in folders whose names a person could have searched for."""
    return 2 * sum(1 for group in groups if group and not _NOT_A_QUERY.fullmatch(group.lower())) > len(groups)


def is_hidden(name: str) -> bool:
    return name.startswith((".", "~$")) or name.lower() in _CLUTTER


def shown(name: str) -> str:
    """With the bytes of an old encoding spelled out, as no page, table or store can hold them."""
    return os.fsencode(name).decode(errors="backslashreplace")


def list_files(folder: Path, allowed: AllowedPaths) -> list[Path]:
    """Every visible file below `folder`, with "2.jpg" before "10.jpg", as crawlers number pictures by rank."""
    return list(walk(folder, allowed))


def walk(folder: Path, allowed: AllowedPaths, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    if (real := folder.resolve()) in above:  # a link back up
        return
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: (_natural(entry.name), entry.name))
    except OSError as error:
        raise VisdisError(f"Cannot read the folder {folder}: {error.strerror}.") from None
    for entry in entries:
        if is_hidden(entry.name):
            continue
        path = folder / entry.name
        if entry.is_symlink():
            allowed.check(path)
        if path.is_dir() if entry.is_symlink() else entry.is_dir():
            yield from walk(path, allowed, (*above, real))
        else:
            yield path


def _natural(name: str) -> str:
    return re.sub(r"\d+", lambda number: number[0].zfill(20), name.casefold())


def _may_be_picture(file: Path) -> bool:
    suffix = file.suffix.lower()
    return suffix in PICTURE_SUFFIXES or (suffix not in SIDECAR_SUFFIXES and is_picture(file))


class Folder:
    """The files below `root`. `top` is the first folder that holds more than one folder, as ZIPs are often wrapped."""

    def __init__(self, root: Path, allowed: AllowedPaths) -> None:
        self.root, self.allowed = root, allowed
        self.files = list_files(root, allowed)
        self.pictures = list(filter(_may_be_picture, self.files))
        self.top = Path(os.path.commonpath([file.parent for file in self.pictures])) if self.pictures else root

    def hit(self, picture: Path, title: str = "") -> Hit:
        return Hit(shown("/".join(picture.parts[len(self.root.parts) :])), str(picture), title)

    @cached_property
    def groups(self) -> list[str]:
        """For each picture, the name of its folder under `top`, as words. Empty for a loose picture."""
        return groups_of([picture.parts[:-1] for picture in self.pictures], len(self.top.parts))

    def sidecars(self, suffix: str, *, words: bool = True) -> dict[Path, Path]:
        """The file of this kind beside each picture, if at least half of the pictures have one."""
        texts = {file.with_suffix(""): file for file in self.files if file.suffix.lower() == suffix}
        found = (
            {p: text for p in self.pictures if (text := texts.get(p) or texts.get(p.with_suffix("")))} if texts else {}
        )
        if 2 * len(found) < len(self.pictures) or (words and not _hold_words(list(found.values())[:20])):
            return {}
        return found


def _hold_words(files: Sequence[Path]) -> bool:
    """Detection data sets keep boxes, not captions, in such files."""
    return any(re.search(r"[^\W\d_]{2}", read_text(file)) for file in files)
