"""How much a few answers teach, with the truth as the user.

python -m benchmarks.teaching FOLDER... [--answers 10]

The folders are those of benchmarks/searches.py. The user first answers each close call, to join or to split. Then they
answer for the result that visdis is least sure of, one at a time. No picture that they answered for is scored.
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from benchmarks.offline import go_offline
from benchmarks.searches import UNSURE, Figures, Search, judge, line, majority, means, read_searches
from visdis.pipeline import Pipeline, Stages, analysis_inputs
from visdis.pipeline.corrections.edits import anchored, placing, splitting
from visdis.pipeline.corrections.questions import least_sure
from visdis.pipeline.workspace import make_request, open_pipeline
from visdis.types import Correction, Edit, Result

Truth = dict[str, str | None]  # by picture id


def close_calls(result: Result, true: Truth) -> Iterator[list[Correction]]:
    """The answer to each, which is no correction where visdis was right."""
    selection = result.selection
    held = {look.name: look.pictures for bag in selection.bags for look in bag.looks}
    held |= {bag.name: bag.pictures for bag in selection.bags}
    meaning = {name: majority(true[p.id] for p in pictures if p.id in true) for name, pictures in held.items()}
    for bag in selection.bags:
        if any(note.startswith(f"{bag.name}: ") for note in selection.notes):
            others = (
                look for look in bag.looks[1:] if meaning[look.name] not in (meaning[bag.looks[0].name], None, UNSURE)
            )
            yield [splitting(result.analysis, look.name, look.queries) for look in others]
        if any(note.startswith(f"{bag.name} and {bag.sibling} join") for note in selection.notes):
            merge = anchored(selection, Correction(Edit.MERGE, bag.name, str(bag.sibling)))
            yield [merge] * (meaning[bag.name] == meaning[str(bag.sibling)])


def answer(result: Result, true: Truth, id: str) -> list[Correction]:
    if (sense := true[id]) in (None, UNSURE):
        return [Correction(Edit.DROP_PICTURE, id)] * (sense is None)
    held = {name: [true[each.picture.id] for each in result.results if each.sense == name] for name in result.names}
    homes = [name for name, senses in held.items() if majority(senses) == sense]
    return placing(result.selection, [id], max(homes, key=lambda name: len(held[name]), default=sense))


def taught(pipeline: Pipeline, search: Search, answers: int) -> Figures:
    first = result = pipeline.run(make_request(pipeline, search.keyword, search.source))
    pictures = [each.picture for each in first.results]
    true = dict(zip((p.id for p in pictures), search.senses(p.hit.file for p in pictures), strict=True))
    calls, asked = list(close_calls(first, true))[:answers], set[str]()
    for turn in range(answers):
        if turn < len(calls):
            made = calls[turn]
        elif id := next((each.picture.id for each in least_sure(result) if each.picture.id not in asked), None):
            asked.add(id)
            made = answer(result, true, id)
        else:
            break
        stages = Stages(pipeline, replace(result.request, corrections=(*result.request.corrections, *made)))
        if analysis_inputs(stages.request) == analysis_inputs(result.request):
            stages.analysis = result.analysis
        result = stages.result

    def aca(result: Result, left_out: set[str]) -> float:
        rest = [each for each in result.results if each.picture.id not in left_out]
        return judge(search, [true[each.picture.id] for each in rest], result.names, [each.sense for each in rest])[
            "ACA"
        ]

    return {"ACA before": aca(first, set()), "the rest before": aca(first, asked), "the rest after": aca(result, asked)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--answers", type=int, default=10)
    args = parser.parse_args()
    go_offline()
    pipeline = replace(open_pipeline(), keeps_history=False)
    for folder in args.folders:
        figures = []
        for search in read_searches(folder):
            figures.append(taught(pipeline, search, args.answers))
            print(line(search.keyword, figures[-1]), flush=True)
        print(line(folder.name, means(figures)), end="\n\n")


if __name__ == "__main__":
    main()
