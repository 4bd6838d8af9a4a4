"""Sort pictures into the senses of the classifier that lies beside this file. README.md describes it.

    python predict.py PICTURE...

    from predict import Classifier
    Classifier().classify("photo.jpg")  # {"sense": ..., "nearest": ..., "score": ..., "probabilities": {...}}

This classifier was fine-tuned, or has a backbone that transformers cannot fetch and run, so visdis must be installed.
"""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

from PIL import Image

import visdis


class Classifier:
    """The classifier in a folder. `threshold` is the least probability at which a picture gets a sense."""

    def __init__(self, folder: str | Path = Path(__file__).parent, threshold: float | None = None) -> None:
        self._classifier = visdis.load_classifier(folder, boxes="saliency")
        self._threshold = threshold
        self.senses = self._classifier.senses

    def classify(self, picture: str | Path | Image.Image) -> dict[str, Any]:
        """Return the picture's `sense`, which is None for "none of these". An unreadable file raises OSError."""
        if not isinstance(picture, Image.Image) and not Path(picture).is_file():
            raise OSError("not a file")
        frame = self._classifier.classify(picture, threshold=self._threshold)
        [row] = json.loads(frame.to_json(orient="records"))
        if row["skipped"]:
            raise OSError(row["skipped"])
        return {name: row[name] for name in ("sense", "nearest", "score", "probabilities")}


def main() -> int:
    parser = argparse.ArgumentParser(description="Print each picture's sense and score, as a JSON list.")
    parser.add_argument("pictures", metavar="PICTURE", nargs="+", help="a picture file")
    parser.add_argument("--threshold", metavar="P", type=float, help="the least probability that gives a sense")
    args = parser.parse_args()
    rows = []
    try:
        classifier = Classifier(threshold=args.threshold)
        for file in args.pictures:
            try:
                rows.append({"file": file, **classifier.classify(file)})
            except OSError as error:
                print(f"Skipped {file}: {error}", file=sys.stderr)
                rows.append({"file": file, "sense": None, "score": None, "skipped": str(error)})
    except visdis.VisdisError as error:
        parser.error(str(error))
    print(json.dumps(rows, indent=2))
    return 1 if all("skipped" in row for row in rows) else 0


if __name__ == "__main__":
    sys.exit(main())
