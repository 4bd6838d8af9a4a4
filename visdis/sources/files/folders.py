"""Lists the pictures in a folder, and reads splits and classes from the names of its subfolders."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

from visdis.errors import VisdisError
from visdis.images.decode import is_picture
from visdis.sources.files.allowed_paths import AllowedPaths
from visdis.sources.files.grids import read_text
from visdis.sources.files.ranked import unquoted
from visdis.types import Hit

# A file with one of these is taken for a picture until it is read. Any other is judged by its first bytes.
PICTURE_SUFFIXES = frozenset(
    ("", ".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".gif", ".bmp", ".tif", ".tiff", ".avif", ".heic", ".heif")
)
SIDECAR_SUFFIXES = (".txt", ".json", ".cls")
_CLUTTER = frozenset({"__macosx", "@eadir", "thumbs.db", "desktop.ini", "readme", "license", "licence"})
# Folders that cameras, dates and data set splits name: "DCIM", "100APPLE", "2024-05 Rome", "train2017".
_NOT_A_QUERY = re.compile(r"[\W\d_]+|\d{3}.*|(dcim|images?|photos|pictures|train|val|valid|validation|test)[\d_ -]*")
_SPLIT_KINDS = "train|val|valid|validation|dev|eval|test|pred"
_SPLIT_NAME = re.compile(
    rf"(?P<prefix>.+[ _-])??(?P<kind>{_SPLIT_KINDS})(?:ing)?"
    r"(?:[ _-]?(?:set|data|images?|imgs?|jpe?g|png))?(?:[\d_ -]*|-0.*)",
    re.IGNORECASE,
)
_SPLIT_WORD = re.compile(rf"(?<![a-z])({_SPLIT_KINDS})(?:ing)?(?![a-z])")
_MAX_PROBED_SIDECARS = 20  # that are read to tell captions from boxes

Folders = tuple[str, ...]  # the names of the folders from the top down to a picture


def splits_among(names: Iterable[str]) -> dict[str, str]:
    """Return the names that are data set splits, each with its kind, such as "train".

    A name with a prefix is a split only beside another kind with that prefix. So "seg_train" is one beside "seg_test",
    and "steam train" is not.
    """
    matches = list(filter(None, map(_SPLIT_NAME.fullmatch, set(names))))
    kinds_by_prefix = defaultdict(set)
    for match in matches:
        kinds_by_prefix[match["prefix"]].add(match["kind"].lower())
    splits = {}
    for match in matches:
        if not match["prefix"] or len(kinds_by_prefix[match["prefix"]]) > 1:
            splits[match.string] = match["kind"].lower()
    return splits


def split_in(name: str) -> str:
    """Return the kind of split in a name such as "trainLabels", or "" unless its words hold exactly one."""
    words = re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower()
    kinds = set(_SPLIT_WORD.findall(words))
    if len(kinds) != 1:
        return ""
    return kinds.pop()


def is_split(name: str) -> bool:
    """Return whether a folder's name is a split or a generic container, and so says nothing about its pictures."""
    return bool(splits_among([name])) or name.lower() in ("images", "data")


def group_depths(paths: Sequence[Folders], top: int) -> dict[Folders, int]:
    """Return the index of the group folder in each path that has one.

    The group folder names the pictures' class or query. It is the first that is neither a split nor an initial, after
    the `top` folders that all paths share.
    """
    distinct = set(paths)
    names: set[str] = set()
    for folders in distinct:
        names.update(folders[top:])
    splits = splits_among(names)
    initials = _initial_folders(distinct)

    depths = {}
    for folders in distinct:
        for depth in range(top, len(folders)):
            if folders[: depth + 1] in initials:
                continue
            if folders[depth] not in splits and not is_split(folders[depth]):
                depths[folders] = depth
                break

    # Beside a group such as "bus", the folder "train" is the vehicle.
    parents_of_groups = {folders[:depth] for folders, depth in depths.items()}
    for folders in distinct:
        if folders and folders[-1].lower() == "train" and folders[:-1] in parents_of_groups:
            depths.setdefault(folders, len(folders) - 1)
    return depths


def _initial_folders(paths: Iterable[Folders]) -> set[Folders]:
    """Return the one-letter folders that hold only folders which start with that letter, as Places365's "b" does."""
    is_initial: dict[Folders, bool] = {}
    for folders in paths:
        for depth, name in enumerate(folders, start=1):
            if len(name) == 1 and name.isalpha():
                child = folders[depth] if depth < len(folders) else ""
                fits = child.casefold().startswith(name.casefold())
                is_initial[folders[:depth]] = is_initial.get(folders[:depth], True) and fits
    return {folders for folders, fits in is_initial.items() if fits}


def groups_of(paths: Sequence[Folders], top: int) -> list[str]:
    """Return the name of each path's group folder as words, or "" where it has none."""
    names = {}
    for folders, depth in group_depths(paths, top).items():
        names[folders] = as_words(shown(folders[depth]))
    return [names.get(folders, "") for folders in paths]


def as_words(name: str) -> str:
    """Return a folder's name with single spaces in place of its underscores, and without quotes around it."""
    words = unicodedata.normalize("NFC", name).replace("_", " ").split()
    return unquoted(" ".join(words))


def best_labels(groups: Sequence[str], stated: Sequence[str], *, forced: bool) -> Sequence[str]:
    """Return a label for each picture: its group folder, or else the class that its sidecar file states.

    If neither is informative, the labels are empty, unless `forced` asks for the folders anyway.
    """
    if are_queries(groups):
        return groups
    stated_classes = set(stated) - {""}
    if len(stated_classes) > 1:  # one class for all pictures is the name of a site
        return stated
    if forced:
        return groups
    return [""] * len(groups)


def are_queries(groups: Sequence[str]) -> bool:
    """Return whether most pictures lie in folders whose names a person could have searched for."""
    searchable = [group for group in groups if group and not _NOT_A_QUERY.fullmatch(group.lower())]
    return 2 * len(searchable) > len(groups)


def is_hidden(name: str) -> bool:
    """Return whether a file or folder is hidden, or is clutter that an operating system or a packager adds."""
    return name.startswith((".", "~$")) or name.lower() in _CLUTTER


def shown(name: str) -> str:
    """Return a file name with any bytes that are not UTF-8 escaped, as no page, table or store can hold them."""
    return os.fsencode(name).decode(errors="backslashreplace")


def list_files(folder: Path, allowed: AllowedPaths) -> list[Path]:
    """Return every visible file below `folder`, with "2.jpg" before "10.jpg", as crawlers number pictures by rank."""
    return list(walk(folder, allowed))


def walk(folder: Path, allowed: AllowedPaths, ancestors: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Yield the files of `list_files` one at a time. Links are followed, except those that lead back up."""
    real = folder.resolve()
    if real in ancestors:
        return
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: (_natural_sort_key(entry.name), entry.name))
    except OSError as error:
        raise VisdisError(f"Cannot read the folder {folder}: {error.strerror}.") from None
    for entry in entries:
        if is_hidden(entry.name):
            continue
        path = folder / entry.name
        if entry.is_symlink():
            allowed.check(path)
            is_folder = path.is_dir()  # the entry's own method would raise on a loop of links
        else:
            is_folder = entry.is_dir()
        if is_folder:
            yield from walk(path, allowed, (*ancestors, real))
        else:
            yield path


def _natural_sort_key(name: str) -> str:
    return re.sub(r"\d+", lambda number: number[0].zfill(20), name.casefold())


def _may_be_picture(file: Path) -> bool:
    suffix = file.suffix.lower()
    if suffix in PICTURE_SUFFIXES:
        return True
    return suffix not in SIDECAR_SUFFIXES and is_picture(file)


class Folder:
    """The files below `root`. `top` is the deepest folder that holds all the pictures, as a ZIP often wraps them."""

    def __init__(self, root: Path, allowed: AllowedPaths) -> None:
        self.root = root
        self.allowed = allowed
        self.files = list_files(root, allowed)
        self.pictures = list(filter(_may_be_picture, self.files))
        self.top = root
        if self.pictures:
            self.top = Path(os.path.commonpath([file.parent for file in self.pictures]))

    def hit(self, picture: Path, title: str = "") -> Hit:
        """Return the hit for a file, named by its path from the root."""
        relative_parts = picture.parts[len(self.root.parts) :]
        return Hit(shown("/".join(relative_parts)), str(picture), title)

    @cached_property
    def groups(self) -> list[str]:
        """Return the name of each picture's group folder as words, or "" for a picture that is in none."""
        paths = [picture.parts[:-1] for picture in self.pictures]
        return groups_of(paths, len(self.top.parts))

    def sidecars(self, suffix: str, *, words: bool = True) -> dict[Path, Path]:
        """Return each picture's sidecar file with this suffix, or none unless half of the pictures have one.

        With `words`, the files must hold words, as detection data sets keep boxes in such files.
        """
        by_stem = {file.with_suffix(""): file for file in self.files if file.suffix.lower() == suffix}
        if not by_stem:
            return {}
        sidecars = {}
        for picture in self.pictures:
            sidecar = by_stem.get(picture) or by_stem.get(picture.with_suffix(""))  # a.jpg.txt or a.txt
            if sidecar:
                sidecars[picture] = sidecar
        if 2 * len(sidecars) < len(self.pictures):
            return {}
        probed = list(sidecars.values())[:_MAX_PROBED_SIDECARS]
        if words and not any(map(_holds_words, probed)):
            return {}
        return sidecars


def _holds_words(file: Path) -> bool:
    return bool(re.search(r"[^\W\d_]{2}", read_text(file)))
