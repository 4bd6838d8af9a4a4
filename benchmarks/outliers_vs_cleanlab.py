"""Compares visdis's outlier removal with cleanlab's Datalab, on the same features and with the senses given.

    pip install "cleanlab[datalab]"
    python benchmarks/outliers_vs_cleanlab.py RESULTS.csv TRUTH.csv [--keywords bass crane] [--cache DIR]

RESULTS.csv is a ranked table (keyword, query, rank, file). TRUTH.csv (keyword, file, sense) names what each picture
shows; one that it omits shows no sense. The truth only picks each sense's query and scores the answers.
"""

import argparse
import contextlib
import io
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, roc_auc_score
from sklearn.model_selection import cross_val_predict

from visdis.errors import VisdisError
from visdis.pipeline import Pipeline
from visdis.pipeline.workspace import make_request, open_pipeline
from visdis.types import Member, Result

Answer = tuple[np.ndarray, np.ndarray]  # for each picture: whether it is dropped, and how suspect it is


def given_senses(keyword: str, ranked: pd.DataFrame, truth: Mapping[str, str]) -> dict[str, str]:
    """Map queries to their senses. Each sense gets the table's first query whose pictures mostly show it."""
    queries: dict[str, str] = {}
    for query, rows in ranked[ranked["query"] != keyword].groupby("query", sort=False):
        sense, count = Counter(map(truth.get, rows["file"])).most_common(1)[0]
        if sense and count > len(rows) / 2:
            queries.setdefault(sense, str(query))
    return {query: sense for sense, query in queries.items()}


def members_and_senses(result: Result) -> tuple[list[Member], list[str]]:
    """Return the pictures of all senses, and the name of each one's sense."""
    members: list[Member] = []
    names: list[str] = []
    for sense in result.senses:
        members += sense.members
        names += [sense.name] * len(sense.members)
    return members, names


def by_visdis(result: Result) -> Answer:
    """Return visdis's answer. A picture that is dropped only as a duplicate does not count as an outlier."""
    members, _ = members_and_senses(result)
    dropped = [not member.kept and not member.reason.startswith("duplicate") for member in members]
    return np.array(dropped), -np.array([member.score for member in members])


def by_datalab(result: Result, *, with_model: bool) -> Answer:
    """Return Datalab's label issues and outliers, at its defaults, ranked by the lower of its two quality scores.

    It takes the features alone, or also a model's cross-validated probabilities.
    """
    from cleanlab import Datalab

    members, labels = members_and_senses(result)
    rows = [result.analysis.index.row[member.picture.id] for member in members]
    features = result.analysis.corpus.visual[rows]
    model = LogisticRegression(C=10, max_iter=1000)
    probabilities = cross_val_predict(model, features, labels, method="predict_proba") if with_model else None
    with contextlib.redirect_stdout(io.StringIO()):
        lab = Datalab({"label": labels}, label_name="label", verbosity=0)
        lab.find_issues(features=features, pred_probs=probabilities, issue_types={"label": {}, "outlier": {}})
    issues = lab.get_issues()
    dropped = issues["is_label_issue"] | issues["is_outlier_issue"]
    return dropped.to_numpy(), -issues[["label_score", "outlier_score"]].min(axis=1).to_numpy()


def compare(
    pipeline: Pipeline, table: Path, keyword: str, senses: Mapping[str, str], truth: Mapping[str, str]
) -> Iterator[dict[str, object]]:
    """Yield each tool's figures for one keyword. `senses` maps each given query to its true sense."""
    result = pipeline.run(make_request(pipeline, keyword, table, senses=senses))
    literal = pipeline.run(make_request(pipeline, keyword, table, senses=senses, preset="literal"))
    tools = {
        "visdis": (result, by_visdis(result)),
        "visdis, literal": (literal, by_visdis(literal)),
        "Datalab": (result, by_datalab(result, with_model=False)),
        "Datalab, with a model": (result, by_datalab(result, with_model=True)),
    }
    for tool, (run, (dropped, suspicion)) in tools.items():
        wrong = []
        for member, query in zip(*members_and_senses(run), strict=True):
            wrong.append(truth.get(member.picture.hit.file) != senses[query])
        scores = {"F1": f1_score(wrong, dropped), "AUROC": roc_auc_score(wrong, suspicion)}
        yield {"keyword": keyword, "tool": tool, "pictures": len(wrong), "wrong": sum(wrong), **scores}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("results", type=Path)
    parser.add_argument("truth", type=Path)
    parser.add_argument("--keywords", nargs="+", help="default: all that the truth names")
    parser.add_argument("--cache", metavar="DIR")
    args = parser.parse_args()
    ranked, known = (pd.read_csv(path, dtype=str, keep_default_na=False) for path in (args.results, args.truth))
    pipeline = open_pipeline(args.cache)
    rows: list[dict[str, object]] = []
    for keyword in args.keywords or known["keyword"].unique():
        truth = known[known["keyword"] == keyword].set_index("file")["sense"].to_dict()
        senses = given_senses(keyword, ranked[ranked["keyword"] == keyword], truth)
        if len(senses) < 2:
            raise VisdisError(
                f'"{keyword}" has fewer than two senses with a query of their own, and Datalab needs two.'
            )
        rows += compare(pipeline, args.results, keyword, senses, truth)
    table = pd.DataFrame(rows)
    print(table.round(3).to_string(index=False), end="\n\nMean over keywords\n")
    print(table.groupby("tool", sort=False)[["F1", "AUROC"]].mean().round(3).to_string())


if __name__ == "__main__":
    try:
        main()
    except (VisdisError, OSError) as error:
        raise SystemExit(str(error)) from None
