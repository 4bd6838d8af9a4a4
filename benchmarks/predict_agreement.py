"""Measures how often an export's predict.py gives the sense that `visdis classify` gives, "none of these" included.

python -m benchmarks.predict_agreement EXPORT PICTURE...

predict.py runs in a process that can import neither visdis nor its main libraries. `--python` names the interpreter
of another environment for it, such as one with only torch, transformers, safetensors and Pillow.
"""

import argparse
import json
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from statistics import mean
from typing import Any

from benchmarks.offline import go_offline

HIDDEN_MODULES = ("visdis", "cv2", "cvxpy", "duckdb", "pandas", "scipy", "sklearn", "streamlit", "torchvision")
# Python refuses to import a module whose entry in sys.modules is None.
_RUN_WITHOUT_HIDDEN_MODULES = f"""
import runpy, sys
sys.modules.update(dict.fromkeys({HIDDEN_MODULES}))
del sys.argv[0]
runpy.run_path(sys.argv[0], run_name="__main__")
"""


def run_predict(export: Path, pictures: Sequence[Path], python: str = sys.executable) -> list[dict[str, Any]]:
    """Return what the export's predict.py prints."""
    script = export / "classifier" / "predict.py"
    command = [python, "-I", "-c", _RUN_WITHOUT_HIDDEN_MODULES, str(script), *map(str, pictures)]
    return json.loads(subprocess.check_output(command))


def run_visdis(export: Path, pictures: Sequence[Path]) -> list[dict[str, Any]]:
    """Return what `visdis classify` prints of the pictures that it could read."""
    command = [sys.executable, "-m", "visdis", "classify", "--json", str(export), *map(str, pictures)]
    return json.loads(subprocess.check_output(command))["classified"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("export", type=Path)
    parser.add_argument("pictures", nargs="+", type=Path)
    parser.add_argument("--python", default=sys.executable)
    args = parser.parse_args()
    go_offline()
    expected = run_visdis(args.export, args.pictures)
    answers = run_predict(args.export, [Path(row["file"]) for row in expected], args.python)

    agreeing = 0
    score_gaps = []
    for wanted, got in zip(expected, answers, strict=True):
        score_gaps.append(abs(wanted["score"] - got["score"]))
        if wanted["sense"] == got["sense"]:
            agreeing += 1
        else:
            print(f"{got['file']}: visdis {wanted['sense']} {wanted['score']}, script {got['sense']} {got['score']}")
    refused = sum(row["sense"] is None for row in expected)
    print(f"The same sense for {agreeing} of {len(expected)} pictures ({agreeing / len(expected):.1%}).")
    print(f'visdis calls {refused} of them "none of these". The scores differ by {mean(score_gaps):.4f} on average.')


if __name__ == "__main__":
    main()
