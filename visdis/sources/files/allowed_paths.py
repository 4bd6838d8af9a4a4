"""Which files a local source may read."""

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
        """The absolute path, if it leads to a place within reach."""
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
        """The absolute path or the URL that a table in `folder` means by `file`."""
        if file.lower().startswith("file:/"):
            return str(self.check(folder / url2pathname(urlsplit("file:" + file[5:].replace("[", "%5B")).path), file))
        if _URL.match(file):
            return file
        path = file.replace("\\", "/").replace("\0", "\ufffd")
        return str(self.check(Path.home() / path[2:] if path.startswith("~/") else folder / path, file))


def admit(path: Path, options: SourceOptions) -> tuple[Path, AllowedPaths]:
    """The real path of a source that exists and may be read, and how far the files it names may lie."""
    real, uploads = _real(path), _real(options.unpack_to)
    if uploads in real.parents:
        allowed = AllowedPaths((real if real.is_dir() else real.parent,))
    else:
        allowed = AllowedPaths(None if options.roots is None else tuple(map(_real, options.roots)))
    allowed.check(real, str(path))  # first, so that a refusal does not tell what exists
    if not os.access(real, os.R_OK) or not (real.is_dir() or real.is_file()):
        raise VisdisError(f"There is no readable file or folder {path}.")
    return real, allowed


def _real(path: Path) -> Path:
    # Path.resolve raises on a loop of links, and Path.expanduser on an unknown user.
    return Path(os.path.realpath(os.path.expanduser(str(path).replace("\0", "\ufffd"))))  # noqa: PTH111
