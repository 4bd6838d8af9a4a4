"""Sweep the sample for a setting at which each of α, β and I(tq) changes the senses.

    python -m scripts.find_slider_examples

The Tune page links to these. Run it again whenever the sample, the weights or the method change.
"""

import json
import tempfile
from collections.abc import Iterator
from functools import cache
from typing import Any

from visdis.evaluation.ranges import Analyses, steps, stretches
from visdis.params import Params
from visdis.pipeline import Pipeline
from visdis.pipeline.stages import analysis_inputs
from visdis.pipeline.steps.select import select
from visdis.pipeline.workspace import make_request, open_pipeline
from visdis.sources.files.sample import SAMPLE
from visdis.types import Request
from visdis.ui.tune.bands import EXAMPLES_FILE


def decides(pipeline: Pipeline, request: Request, name: str) -> bool:
    """Return whether moving one slider changes the number of senses that are left after cleaning."""
    found = stretches(pipeline, pipeline.analyse(request), request, name, Analyses())
    return len({len(stretch.names) for stretch in found if stretch.names is not None}) > 1


def promising_requests(pipeline: Pipeline, name: str) -> Iterator[Request]:
    """Yield the requests at which a slider's two ends select different numbers of senses, the default α first."""
    analyse = cache(pipeline.analyse)
    requests = [make_request(pipeline, keyword) for keyword in pipeline.source(SAMPLE).keywords()]
    for alpha in sorted(steps("alpha"), key=lambda alpha: abs(alpha - Params.alpha)):
        for request in requests:
            counts = set()
            for value in (steps(name)[0], steps(name)[-1]):
                at_end = request.but(**{"alpha": alpha, name: value})
                counts.add(len(select(analyse(analysis_inputs(at_end)), at_end).bags))
            if len(counts) > 1:
                yield request.but(alpha=alpha)


def find_example(pipeline: Pipeline, name: str) -> dict[str, Any] | None:
    for request in promising_requests(pipeline, name):
        if decides(pipeline, request, name):
            return {"keyword": request.keyword, **request.params.changes()}
    return None


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        pipeline = open_pipeline(folder)
        examples = {name: find_example(pipeline, name) for name in ("alpha", "beta", "probes")}
    EXAMPLES_FILE.write_text(json.dumps(examples, indent=2) + "\n", encoding="utf-8")
    print(examples)


if __name__ == "__main__":
    main()
