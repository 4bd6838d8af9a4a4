"""Models from the Hugging Face hub, at pinned revisions."""

import io
import threading
from collections.abc import Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import Any

from visdis.environment import offline
from visdis.errors import VisdisError
from visdis.progress import first_done

# Each one's revision, pinned so that a change on the hub neither alters results nor makes users embed again, and MB.
MODELS = {
    "facebook/dinov2-small": ("ed25f3a31f01632728cabb09d1542f84ab7b0056", 88),
    "facebook/dinov2-base": ("f9e44c814b77203eaa57a6bdbbd535f21ede1415", 346),
    "google/siglip-base-patch16-224": ("7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed", 813),
    "timm/resnet50.a1_in1k": ("767268603ca0cb0bfe326fa87277f19c419566ef", 102),
    "timm/resnet18.a1_in1k": ("491b427b45c94c7fb0e78b5474cc919aff584bbf", 47),
}


def from_hub(repository: str, *files: str) -> Path:
    """The local folder that holds these files of a hub repository, downloaded on first use."""
    from huggingface_hub import try_to_load_from_cache

    revision, size = MODELS[repository]
    paths = [try_to_load_from_cache(repository, file, revision=revision) for file in files]
    if all(isinstance(path, str) for path in paths):
        return Path(str(paths[-1])).parent
    if offline():
        raise VisdisError(
            f"The model {repository} ({size} MB) is not on this machine, and --offline allows no download."
        )
    bars: list[Any] = []
    folder: Future[Path] = Future()
    threading.Thread(target=_download, args=(repository, files, bars, folder), daemon=True).start()
    return first_done(
        [folder], lambda: f"Downloading {repository} ({size} MB): {sum(bar.n for bar in bars) / 1e6:.0f} MB so far"
    ).result()


def _download(repository: str, files: Sequence[str], bars: list[Any], folder: Future[Path]) -> None:
    from huggingface_hub import hf_hub_download
    from tqdm import tqdm

    class Counting(tqdm):
        def __init__(self, **options: Any) -> None:
            super().__init__(initial=options.get("initial", 0), file=io.StringIO())
            bars.append(self)

    try:
        paths = [
            hf_hub_download(repository, file, revision=MODELS[repository][0], tqdm_class=Counting) for file in files
        ]
        folder.set_result(Path(paths[-1]).parent)
    except Exception as error:  # the hub's client has no one base class for its failures
        folder.set_exception(
            VisdisError(
                f"The model {repository} could not be downloaded from Hugging Face ({type(error).__name__}). "
                "Check the connection, or copy the model to a folder and name that with --backbone."
            )
        )
