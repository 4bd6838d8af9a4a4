"""Times a first run on one of your searches against transformers' fp32 loop of DINOv2-small over the same pictures.

python -m benchmarks.cold_run KEYWORD SOURCE

Each is a new process, which loads its models.
"""

import argparse
import tempfile
from pathlib import Path

from benchmarks.machine import processor_name
from benchmarks.offline import go_offline
from benchmarks.processes import in_new_process, visdis


def pictures_of(keyword: str, source: str, cache: str) -> list[Path]:
    from visdis.pipeline.workspace import make_request, open_pipeline

    pipeline = open_pipeline(cache)
    return [
        Path(each.hit.location) for each in pipeline.analyse(make_request(pipeline, keyword, source)).index.pictures
    ]


def embed(files: list[Path]) -> None:
    from benchmarks.embedding import usual_loop

    usual_loop()(files)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("keyword")
    parser.add_argument("source", help="a folder or a table of local files")
    args = parser.parse_args()
    go_offline()
    with tempfile.TemporaryDirectory() as cache:
        ours = in_new_process(visdis, "run", args.keyword, "--source", args.source, "--cache", cache).seconds
        files = pictures_of(args.keyword, args.source, cache)
        theirs = in_new_process(embed, files).seconds
    print(processor_name())
    print(f"{len(files)} pictures: transformers {theirs:.0f} s, visdis {ours:.0f} s, {ours / theirs:.2f}x (goal 0.6x)")


if __name__ == "__main__":
    main()
