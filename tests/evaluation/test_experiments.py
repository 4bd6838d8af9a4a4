import csv
import json
from dataclasses import replace

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.shapes import SENSES, save, write_results
from visdis.cli import compare, main
from visdis.errors import VisdisError
from visdis.evaluation.experiments import COLUMNS, EXPERIMENTS, SWEEPS, mean_over, run_experiment
from visdis.evaluation.setup import ExperimentSetup, with_noise
from visdis.evaluation.sweeps import GRIDS
from visdis.params import PRESETS
from visdis.pipeline import Pipeline
from visdis.types import Anchor, Bag, Hit, Picture

QUERIES = tuple(f"{kind} shape" for kind in SENSES)


@pytest.fixture
def labelled(shape, table):
    return replace(shape, labels=str(table.parent / "labels.csv"), senses=QUERIES)


def test_every_method_is_scored_on_the_senses_found(pipeline, labelled):
    table = run_experiment(pipeline, replace(labelled, senses=()), "methods")
    assert list(table.columns) == list(COLUMNS)
    assert list(table.variant) == [
        "k-means",
        "linear SVM",
        "zero-shot SigLIP",
        "DMIL without SGN",
        "literal",
        "default",
    ]
    assert (table.senses == 3).all()
    assert (table.aca > 0.9).all() and table.aca.iloc[-1] == 1
    assert ((table.low <= table.aca) & (table.aca <= table.high)).all()


def test_a_source_with_fewer_pictures_says_so(pipeline, labelled):
    table = run_experiment(pipeline, labelled, "pictures")
    assert list(table.variant) == ["50", "100", "150"]
    assert set(table.note) == {"the source has fewer usable pictures for 3 of 3 queries: 13 to 14"}


@pytest.mark.slow
def test_a_backbone_that_cannot_load_is_a_row_with_a_note(pipeline, labelled):
    table = run_experiment(pipeline, labelled, "backbone", backbones=["vgg19", "resnet18"]).set_index("variant")
    assert table.aca.isna().to_dict() == {"dinov2-small": False, "vgg19": True, "resnet18": False}
    assert "There is no backbone 'vgg19'" in table.note["vgg19"]
    assert table.aca["resnet18"] == 1


def test_each_source_supplies_its_own_pictures_less_the_labelled_ones(pipeline, labelled, tmp_path):
    found = {"ring shape": [("ring", 10), ("ring", 50)], "stripe shape": [("stripe", 50)], "grid shape": [("grid", 50)]}
    rival = str(write_results(tmp_path / "rival.csv", found))
    short = str(write_results(tmp_path / "short.csv", {"ring shape": [("ring", 10)]}))
    table = run_experiment(pipeline, labelled, "sources", against=[rival, short, "nowhere"])
    assert list(table.senses[:2]) == [3, 1]
    assert table.aca[0] == 1
    assert table.aca[1] == pytest.approx(1 / 3)
    assert "no picture for the sense" in table.note[2]
    assert "There is no source" in table.note[3]

    setup = ExperimentSetup.of(pipeline, labelled)  # as when the labels are the first source's own
    assert setup.refetch(replace(labelled, source=rival, labels=None), setup.bags)[0].senses == 1


def test_cleaning_drops_more_as_the_noise_rises(pipeline, labelled):
    table = run_experiment(pipeline, labelled, "cleaning")
    sizes = table.assign(size=table.note.str.extract(r"(\d+)")[0].astype(int))
    sizes = sizes.pivot(index="variant", columns="series", values="size")
    assert set(sizes.raw) == {40}
    assert 40 > sizes.cleaned["0%"] > sizes.cleaned["20%"] > sizes.cleaned["40%"]
    alone = run_experiment(pipeline, replace(labelled, senses=QUERIES[:1]), "cleaning")
    assert alone.aca.isna().all()


@settings(derandomize=True, max_examples=50)
@given(st.lists(st.integers(1, 30), min_size=2, max_size=5), st.floats(0, 0.5), st.integers(0, 9))
def test_noise_keeps_each_bags_size_and_reaches_its_rate(sizes, rate, seed):
    pictures = [[Picture(f"{b}-{n}", Hit("", f"{b}-{n}")) for n in range(size)] for b, size in enumerate(sizes)]
    bags = [Bag(str(b), str(b), (), (), tuple(own), Anchor(())) for b, own in enumerate(pictures)]
    for bag, noisy, size in zip(bags, with_noise(bags, rate, seed), sizes, strict=True):
        assert len(set(noisy.pictures)) == size
        assert len(set(noisy.pictures) - set(bag.pictures)) == min(round(rate * size), sum(sizes) - size)


def test_the_mean_is_over_all_keywords_or_none():
    def table(*rows):
        return pd.DataFrame(rows, columns=list(COLUMNS)).astype(COLUMNS)

    first = table(("a", "s", 0.8, 0.5, 0.8, 2, ""), ("b", "s", 1.0, 0.9, 1.0, 2, ""))
    second = table(("a", "s", 0.6, 0.2, 0.8, 3, ""), ("b", "s", None, None, None, None, "failed"))
    mean = mean_over([first, second])
    assert mean.loc[0, ["aca", "low", "high", "senses"]].tolist() == pytest.approx([0.7, 0.45, 0.8, 5])
    assert (pd.isna(mean.aca[1]), mean.note[1]) == (True, "not run for 1 of 2 keywords")


@pytest.mark.parametrize(
    ("name", "message"), [("pooling", "needs labelled pictures"), ("sources", "--against"), ("x", "Choose from")]
)
def test_what_is_missing_is_explained(pipeline, shape, name, message):
    with pytest.raises(VisdisError, match=message):
        run_experiment(pipeline, shape, name)


def test_the_command_offers_every_experiment():
    assert (tuple(EXPERIMENTS), tuple(SWEEPS)) == (compare.EXPERIMENTS, compare.SWEEPS)


@pytest.mark.slow
def test_the_command_writes_tables_and_their_mean(cache, table, tmp_path, capsys):
    folder = table.parent
    rows = pd.read_csv(table).assign(file=lambda rows: f"{folder}/" + rows.file)
    both = pd.concat(rows.replace("shape$", word, regex=True).assign(keyword=word) for word in ("shape", "=1+1"))
    both[both["query"].isin(["shape", "=1+1"]) | both["query"].str.match("ring|grid")].to_csv(tmp_path / "both.csv")
    out = tmp_path / "out.csv"
    flags = ["--source", tmp_path / "both.csv", "--labels", folder / "labels.csv", "--cache", cache, "--out", out]
    assert main(["compare", "pooling", "shape", "absent", "=1+1", "--json", *map(str, flags)]) == 1
    printed = capsys.readouterr()
    assert "visdis: absent: " in printed.err
    rows = json.loads(printed.out)["rows"]
    assert [row["keyword"] for row in rows[::3]] == ["shape", "=1+1", "(mean)"]
    written = list(csv.DictReader(out.read_text("utf-8-sig").splitlines()))
    assert [row["keyword"] for row in written[::3]] == ["shape", "'=1+1", "(mean)"]
    assert [float(row["aca"]) for row in written] == [row["aca"] for row in rows]

    assert main(["compare", "pooling", "shape", *map(str, flags)]) == 0
    assert f"{rows[0]['aca']:.3f}" in capsys.readouterr().out


def test_one_command_scores_a_data_set_of_keywords_by_its_own_senses(cache, table, tmp_path, capsys):
    for kind in SENSES[:2]:
        for number in range(50, 54):
            save(tmp_path / "set/shape" / f"{kind}_shape", kind, number)
    flags = f"--labels={tmp_path / 'set'}", "--labelled-senses", f"--source={table}", f"--cache={cache}"
    assert main(["compare", "rate", "--json", *flags]) == 0
    rows = json.loads(capsys.readouterr().out)["rows"]
    assert [(row["variant"], row["senses"], row["aca"]) for row in rows] == [(f"rate {r}", 2, 1) for r in GRIDS["rate"]]


def test_the_default_arm_reads_siglip_even_under_the_literal_preset(pipeline, labelled, monkeypatch):
    trial, has_text = Pipeline.trial, {}

    def recording_trial(self, request, analysis, *rest):
        has_text[request.params.outliers, request.params.instance] = analysis.corpus.phrases is not None
        return trial(self, request, analysis, *rest)

    monkeypatch.setattr(Pipeline, "trial", recording_trial)
    run_experiment(pipeline, labelled.but(**PRESETS["literal"]), "methods")
    assert has_text == {("mended", "whole"): True, ("literal", "box"): False, ("mended", "salient"): True}
