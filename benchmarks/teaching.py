"""Measures how much a few corrections improve a result, with the true labels standing in for the user.

python -m benchmarks.teaching FOLDER... [--answers 10]

The folders are those of benchmarks/searches.py. The user first answers each close call, to join or to split. Then they
answer for the result that visdis asks about first, one at a time. No picture that they answered for is scored.
"""

import argparse
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from benchmarks.offline import go_offline
from benchmarks.searches import UNSURE, Figures, Search, judge, line, majority, means, read_searches
from visdis.pipeline import Pipeline
from visdis.pipeline.corrections.edits import anchored, placing, splitting
from visdis.pipeline.corrections.questions import next_questions
from visdis.pipeline.stages import Stages, analysis_inputs
from visdis.pipeline.workspace import make_request, open_pipeline
from visdis.types import Correction, Edit, Picture, Result

Truth = dict[str, str | None]  # by picture id


def close_calls(result: Result, true: Truth) -> Iterator[list[Correction]]:
    """Yield the corrections that answer each close call. There are none where visdis was right."""
    selection = result.selection

    def shown_by(pictures: Iterable[Picture]) -> str | None:
        return majority(true[picture.id] for picture in pictures if picture.id in true)

    sense_by_name = {bag.name: shown_by(bag.pictures) for bag in selection.bags}
    for bag in selection.bags:
        if any(note.startswith(f"{bag.name}: ") for note in selection.notes):
            largest, *others = bag.subclusters
            splits = []
            for part in others:
                if shown_by(part.pictures) not in (shown_by(largest.pictures), None, UNSURE):
                    splits.append(splitting(result.analysis, part.name, part.queries))
            yield splits
        if any(note.startswith(f"{bag.name} and {bag.sibling} join") for note in selection.notes):
            sibling = str(bag.sibling)
            if sense_by_name[bag.name] == sense_by_name[sibling]:
                yield [anchored(selection, Correction(Edit.MERGE, bag.name, sibling))]
            else:
                yield []


def answer(result: Result, true: Truth, id: str) -> list[Correction]:
    """Return the corrections that drop a picture, or move it to the largest sense that shows what it does."""
    sense = true[id]
    if sense is None:
        return [Correction(Edit.DROP_PICTURE, id)]
    if sense == UNSURE:
        return []
    sizes = {}
    for name in result.names:
        contents = [true[each.picture.id] for each in result.results if each.sense == name]
        if majority(contents) == sense:
            sizes[name] = len(contents)
    return placing(result.selection, [id], max(sizes, key=sizes.__getitem__, default=sense))


def next_question(result: Result, asked: set[str]) -> str | None:
    """Return the id of the least certain result that has not been asked about."""
    for prediction in next_questions(result):
        if prediction.picture.id not in asked:
            return prediction.picture.id
    return None


def taught(pipeline: Pipeline, search: Search, answers: int) -> Figures:
    """Return the ACA before the answers, and that of the results not asked about, before and after."""
    first = result = pipeline.run(make_request(pipeline, search.keyword, search.source))
    pictures = [each.picture for each in first.results]
    true = search.senses_by_id(pictures)
    calls = list(close_calls(first, true))
    asked: set[str] = set()
    for turn in range(answers):
        if turn < len(calls):
            made = calls[turn]
        else:
            id = next_question(result, asked)
            if not id:
                break
            asked.add(id)
            made = answer(result, true, id)
        stages = Stages(pipeline, replace(result.request, corrections=(*result.request.corrections, *made)))
        if analysis_inputs(stages.request) == analysis_inputs(result.request):
            stages.analysis = result.analysis
        result = stages.result

    def aca(result: Result, left_out: set[str]) -> float:
        rest = [each for each in result.results if each.picture.id not in left_out]
        true_senses = [true[each.picture.id] for each in rest]
        given_senses = [each.sense for each in rest]
        return judge(search, true_senses, result.names, given_senses)["ACA"]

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
