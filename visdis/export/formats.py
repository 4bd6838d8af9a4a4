"""The data set's formats by name. Each converter starts from the folders of pictures, and adds to or replaces them."""

from collections.abc import Callable, Sequence
from pathlib import Path

from visdis.export.detection_formats import write_coco, write_yolo
from visdis.export.manifest import Entry
from visdis.export.options import DatasetOptions
from visdis.export.sharded_formats import write_parquet, write_webdataset

# A converter takes the kept entries, the export's folder, and the options.
CONVERTERS: dict[str, Callable[[Sequence[Entry], Path, DatasetOptions], None]] = {
    "folders": lambda *_: None,
    "coco": write_coco,
    "yolo": write_yolo,
    "parquet": write_parquet,
    "webdataset": write_webdataset,
}
