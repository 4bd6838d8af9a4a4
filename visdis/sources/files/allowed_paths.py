"""Limits which files a local source may read."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from visdis.errors import VisdisError
from visdis.sources.base import SourceOptions

_URL = re.compile(r"[a-z][a-z0-9+.-]+://", re.IGNORECASE)


@dataclass(frozen=True)
class AllowedPaths:
    """The folders that may be read, with links resolved. None allows all."""

    folders: tuple[Path, ...] | None

    def check(self, path: Path, shown: str | None = None) -> Path:
        """Return the absolute path, or raise an error if it leads outside the allowed folders."""
        if self.folders is None:
            return Path(os.path.normpath(path))
        real = _real(path)
        if not any(real.is_relative_to(folder) for folder in self.folders):
            raise VisdisError(
                f"{shown or path} lies outside the folders that may be read. An archive or an upload may name only "
                "its own files, and a shared app only those in the folders that its operator names."
            )
        return real

    def locate(self, file: str, folder: Path) -> str:
        """Return the absolute path or the URL that a table in `folder` means by `file`."""
        if file.lower().startswith("file:/"):
            url = urlsplit("file:" + file[len("file:") :].replace("[", "%5B"))  # a bracket would start an IPv6 host
            path = folder / url2pathname(url.path)
        elif _URL.match(file):
            return file
        else:
            path = _written_path(file, folder)
        return str(self.check(path, file))


def _written_path(text: str, folder: Path) -> Path:
    """Return the path that a cell means, which may have Windows' backslashes or start at the home folder."""
    text = text.replace("\\", "/").replace("\0", "\ufffd")
    if text.startswith("~/"):
        return Path.home() / text.removeprefix("~/")
    return folder / text


def admit(path: Path, options: SourceOptions) -> tuple[Path, AllowedPaths]:
    """Check that a source exists and may be read. Return its real path, and where the files that it names may lie."""
    real = _real(path)
    is_upload = _real(options.unpack_to) in real.parents
    if is_upload:
        own_folder = real if real.is_dir() else real.parent
        allowed = AllowedPaths((own_folder,))
    elif options.roots is None:
        allowed = AllowedPaths(None)
    else:
        allowed = AllowedPaths(tuple(map(_real, options.roots)))
    allowed.check(real, str(path))  # first, so that a refusal does not tell what exists
    if not os.access(real, os.R_OK) or not (real.is_dir() or real.is_file()):
        raise VisdisError(f"There is no readable file or folder {path}.")
    return real, allowed


def _real(path: Path) -> Path:
    """Return the path with ~ and links resolved. pathlib would raise on a loop of links and on an unknown user."""
    text = str(path).replace("\0", "\ufffd")
    return Path(os.path.realpath(os.path.expanduser(text)))  # noqa: PTH111
