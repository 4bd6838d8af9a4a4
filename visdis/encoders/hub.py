"""Downloads models from the Hugging Face hub, at pinned revisions."""

import threading
from concurrent.futures import Future
from pathlib import Path
from typing import NamedTuple

from visdis.encoders.transfer import Transfer
from visdis.environment import offline
from visdis.errors import VisdisError
from visdis.progress import first_done


class Model(NamedTuple):
    """A model on the hub."""

    revision: str  # pinned, so that a change on the hub neither alters results nor makes users embed again
    megabytes: int
    sha256: str  # of its weights


MODELS = {
    "facebook/dinov2-small": Model(
        "ed25f3a31f01632728cabb09d1542f84ab7b0056",
        88,
        "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
    ),
    "facebook/dinov2-base": Model(
        "f9e44c814b77203eaa57a6bdbbd535f21ede1415",
        346,
        "d73036b56966966d07975d696bde331762f37297e2f095de8cea0040c3aa0841",
    ),
    "google/siglip-base-patch16-224": Model(
        "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
        813,
        "2c63cb7d1f2e95ba501893cbb8faeb4ea9a3af295498d35097126228659c2af8",
    ),
    "timm/resnet50.a1_in1k": Model(
        "767268603ca0cb0bfe326fa87277f19c419566ef",
        102,
        "773525d5821de224f8f30c33377b7a795d7863e08522698200d3217d3f2a41bb",
    ),
    "timm/resnet18.a1_in1k": Model(
        "491b427b45c94c7fb0e78b5474cc919aff584bbf",
        47,
        "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612",
    ),
    "timm/vgg16.tv_in1k": Model(
        "b8d8aa2dd860af9233c8c67385a8097fd6c35d3f",
        553,
        "57b026918159a6bf9faf8405c3a551903768e7138989d9c6224a14227203fad8",
    ),
    "google/owlvit-base-patch32": Model(
        "cbc355fb364588351c5d51c7f74465e8e7ec6f72",
        613,
        "4dbe0399f0b7d7c8dddf1535a98769cc30743bebc877aea681998c8d984ce52b",
    ),
}


class _Download:
    """The download of one file, which runs in a background thread."""

    def __init__(self, repository: str, file: str) -> None:
        self.path: Future[Path] = Future()
        self.transfer = Transfer(repository, MODELS[repository].revision, file)
        threading.Thread(target=self._fetch, args=(repository,), daemon=True).start()

    def _fetch(self, repository: str) -> None:
        try:
            self.path.set_result(self.transfer.run())
        except Exception as error:  # the hub's client has no one base class for its failures
            self.path.set_exception(
                VisdisError(
                    f"The model {repository} could not be downloaded from Hugging Face ({type(error).__name__}). "
                    "Check the connection, or copy Hugging Face's cache folder from a machine that has the model."
                )
            )


_downloads: dict[tuple[str, str], _Download] = {}  # by repository and file, so that callers share a download
_downloads_lock = threading.Lock()


def prefetch(repository: str, *files: str) -> list[_Download]:
    """Start to download the files that are missing, and return their downloads without waiting for them."""
    if offline():
        return []
    missing = [file for file in files if not _cached_path(repository, file)]
    downloads = []
    with _downloads_lock:
        for file in missing:
            download = _downloads.get((repository, file))
            # The file is missing, so a download that has ended has failed.
            if download is None or download.path.done():
                download = _Download(repository, file)
                _downloads[repository, file] = download
            downloads.append(download)
    return downloads


def from_hub(repository: str, *files: str) -> Path:
    """Return the local folder that holds these files of a hub repository, and download them on first use."""
    model = f"{repository} ({MODELS[repository].megabytes} MB)"
    downloads = prefetch(repository, *files)

    def describe_progress() -> str:
        received = sum(download.transfer.received_bytes() for download in downloads)
        return f"Downloading {model}: {received / 1e6:.0f} MB so far"

    for download in downloads:
        first_done([download.path], describe_progress).result()
    paths = [_cached_path(repository, file) for file in files]
    if not all(paths):
        raise VisdisError(f"The model {model} is not on this machine, and --offline allows no download.")
    return Path(paths[0]).parent


def _cached_path(repository: str, file: str) -> str:
    """Return the file's path in Hugging Face's cache, or an empty string if it is not there."""
    from huggingface_hub import try_to_load_from_cache

    path = try_to_load_from_cache(repository, file, revision=MODELS[repository].revision)
    return path if isinstance(path, str) else ""
