"""What a run publishes of its working is what decided its senses, on the sample's keywords."""

import re
from itertools import product

import numpy as np
import pytest

import visdis
from tests.marks import slow_but
from visdis.cli import main
from visdis.pipeline.stages import Stages
from visdis.pipeline.steps.select import select
from visdis.pipeline.workspace import make_request, open_pipeline
from visdis.sources.files.sample import FOLDER

KEYWORDS = (FOLDER / "keywords.txt").read_text().split()


@pytest.fixture(scope="module")
def pipeline(tmp_path_factory):
    return open_pipeline(tmp_path_factory.mktemp("working"))


@pytest.mark.parametrize(
    ("keyword", "alpha", "beta"),
    slow_but(("tree", 0.6, 30), [("tree", 0.6, 30), ("ball", 0.8, 10), ("mouse", 0.3, 50)]),
)
def test_brute_force_on_the_published_theta_and_d_gives_the_senses(pipeline, keyword, alpha, beta):
    report = pipeline.run(make_request(pipeline, keyword, top_n=12, alpha=alpha, beta=beta)).as_json()
    compared = [query for query in report["queries"] if query["compared"]]
    theta, relevance = np.array([query["theta"] for query in compared]), np.array(report["relevance"])
    rho, d = np.array(report["rho"]), np.array(report["distinctness"])
    assert d == pytest.approx((1 - np.exp(-beta * (rho - alpha))) * (1 - np.eye(len(rho))))
    assert np.corrcoef(theta, relevance)[0, 1] == pytest.approx(1)

    def objective(choices):
        return choices @ relevance + ((choices @ d.clip(max=0)) * choices).sum(axis=-1)

    selected = np.array([query["status"] in ("sense", "empty") for query in compared], float)
    best = objective(np.array(list(product((0.0, 1.0), repeat=len(compared))))).max()
    assert objective(selected) == pytest.approx(best, abs=1e-4)
    heads = [query["sense"] for query in compared if query["status"] == "sense"]
    assert sorted(heads) == sorted(sense["query"] for sense in report["senses"])


def test_n_cuts_the_candidates_with_the_lowest_theta(pipeline):
    queries = pipeline.run(make_request(pipeline, "tree", top_n=3)).as_json()["queries"]
    assert [query["compared"] for query in queries[:4]] == [True, True, True, False]
    cut = [query["theta"] for query in queries if query["status"] == "beyond N"]
    assert 0 < max(cut) <= queries[2]["theta"] and all(query["reason"] for query in queries)


@pytest.mark.slow
def test_every_hint_is_true_when_tried(pipeline):
    tried = set()
    for keyword, alpha in product(KEYWORDS, (0.3, 0.6, 0.75)):
        stages = Stages(pipeline, make_request(pipeline, keyword, alpha=alpha))
        for hint in stages.selection.notes:
            subject, verb, value = re.fullmatch(r"(.+) (part|join) at α ([\d.]+)\.", hint).groups()
            after = select(stages.analysis, stages.request.but(alpha=float(value))).bags
            sense_of = {query: bag.id for bag in after for query in bag.queries}
            if verb == "part":
                [bag] = (bag for bag in stages.selection.bags if subject.startswith(f"{bag.name}: "))
                assert len({sense_of[look.queries[0]] for look in bag.subclusters}) == len(bag.subclusters), hint
            else:
                named = [bag for bag in stages.selection.bags if bag.name in subject.split(" and ")]
                assert len(named) == 2 and len({sense_of[bag.queries[0]] for bag in named}) == 1, hint
            tried.add(verb)
    assert tried == {"part", "join"}


@pytest.mark.parametrize(("alpha", "beta"), slow_but((0.4, 50), product((0.2, 0.4, 0.6, 0.8), (10, 50))))
def test_the_papers_method_lists_no_empty_sense_anywhere_on_its_grid(pipeline, alpha, beta):
    result = pipeline.run(make_request(pipeline, "tree", preset="literal", alpha=alpha, beta=beta))
    assert result.senses and min(len(sense.kept) for sense in result.senses) >= 3
    assert any("both are selected" in doubt for doubt in result.doubts) == (alpha < 0.5)
    heads = {outcome.query.text for outcome in result.selection.outcomes if outcome.status == "sense"}
    assert set(result.names) == heads and not any(sense.aliases for sense in result.senses)


def test_python_and_the_command_line_show_the_same_working(pipeline, capsys):
    found = visdis.run("mouse", cache=pipeline.store.folder)
    compared = found.queries[found.queries["compared"]]["query"].tolist()
    assert found.rho.index.tolist() == found.distinctness.columns.tolist() == found.relevance.index.tolist() == compared
    assert main(["run", "mouse", "--explain", "--cache", str(pipeline.store.folder)]) == 0
    shown = capsys.readouterr().out
    assert all(text in shown for text in (*found.queries["status"], *found.absent, "ρ, how surely", "D = 1"))
