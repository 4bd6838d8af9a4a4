"""Downloads a file into Hugging Face's cache, and resumes a download that was interrupted.

The hub's own `hf_hub_download` starts from zero each time, and leaves its temporary file behind if the process ends.
"""

import hashlib
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import FileLock

_SHA256_LENGTH = 64  # The hub's ETag of a large file is its SHA-256. That of a small one is a shorter git hash.


class Transfer:
    """The download of one file of a model, at a pinned revision."""

    def __init__(self, repository: str, revision: str, file: str) -> None:
        from huggingface_hub import constants, hf_hub_url
        from huggingface_hub.file_download import repo_folder_name

        cache = Path(constants.HF_HUB_CACHE)
        name = repo_folder_name(repo_id=repository, repo_type="model")
        self._url = hf_hub_url(repository, file, revision=revision)
        self._locks = cache / ".locks" / name
        self._destination = cache / name / "snapshots" / revision / file
        self._incomplete = cache / name / "blobs" / f"{revision}.{file}.incomplete"

    def received_bytes(self) -> int:
        """Return how much of the file is on disk, whichever process or earlier run fetched it."""
        for path in (self._incomplete, self._destination):
            with suppress(FileNotFoundError):
                return path.stat().st_size
        return 0

    def run(self) -> Path:
        """Fetch what is missing of the file, and return its path."""
        from huggingface_hub import get_hf_file_metadata

        metadata = get_hf_file_metadata(self._url)
        if not metadata.etag or metadata.size is None:
            raise OSError("The reply does not come from the hub.")
        for folder in (self._locks, self._destination.parent, self._incomplete.parent):
            folder.mkdir(parents=True, exist_ok=True)
        # The hub's client takes the same lock, so any temporary file of its own is abandoned by now.
        with FileLock(self._locks / f"{metadata.etag}.lock"):
            for abandoned in self._incomplete.parent.glob(f"{metadata.etag}*.incomplete"):
                abandoned.unlink()
            if not self._destination.exists():
                self._append_the_rest(metadata.size)
                self._verify(metadata.etag)
                self._incomplete.replace(self._destination)
        return self._destination

    def _append_the_rest(self, size: int) -> None:
        from huggingface_hub.file_download import http_get
        from huggingface_hub.utils import build_hf_headers
        from tqdm import tqdm

        class NoBar(tqdm):
            def __init__(self, **_options: Any) -> None:
                super().__init__(disable=True)

        with self._incomplete.open("ab") as file:
            headers = build_hf_headers()
            http_get(self._url, file, resume_size=file.tell(), headers=headers, expected_size=size, tqdm_class=NoBar)

    def _verify(self, etag: str) -> None:
        """Delete the file and raise OSError if its hash is wrong, as it can be after a power cut."""
        if len(etag) != _SHA256_LENGTH:
            return
        with self._incomplete.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        if digest != etag:
            self._incomplete.unlink()
            raise OSError("The file arrived damaged.")
