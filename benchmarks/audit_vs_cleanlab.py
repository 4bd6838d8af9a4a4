"""Sets `visdis audit` beside cleanlab's Datalab, on the same features, with faults planted in a labelled set.

    pip install "cleanlab[datalab]"
    python -m benchmarks.audit_vs_cleanlab LABELS.csv [--cache DIR]

LABELS.csv has `file` and `sense`. One class in five is taken away, and its pictures become strays. Each other class
gets up to 40 of its own pictures, 3 of other classes and 3 strays.
"""

import argparse
import contextlib
import io
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.model_selection import cross_val_predict

import visdis

OWN = 40
PLANTED = 3


def planted(labels: pd.DataFrame) -> pd.DataFrame:
    """Return a set with planted faults: each file, its label, and its true sense, which a stray lacks."""
    pool = labels.drop_duplicates("file").sample(frac=1, random_state=0)
    sizes = pool["sense"].value_counts()
    names = sorted(sizes.index[sizes >= OWN // 2])
    kept = [name for index, name in enumerate(names) if index % 5]
    own = pool[pool["sense"].isin(kept)].groupby("sense").head(OWN + PLANTED).copy()
    own["label"] = own["sense"]
    wrong = own.groupby("sense").head(PLANTED).index
    steps = np.random.default_rng(0).integers(1, len(kept), len(wrong))
    own.loc[wrong, "label"] = [
        kept[(kept.index(name) + step) % len(kept)] for name, step in zip(own["sense"][wrong], steps, strict=True)
    ]
    strays = pool[pool["sense"].isin(names[::5])].head(PLANTED * len(kept))
    return pd.concat([own, strays.assign(sense=None, label=np.resize(kept, len(strays)))], ignore_index=True)


def by_datalab(labels: pd.Series, features: np.ndarray, *, with_model: bool) -> pd.DataFrame:
    from cleanlab import Datalab

    model = LogisticRegression(C=10, max_iter=1000)
    probabilities = cross_val_predict(model, features, labels, method="predict_proba") if with_model else None
    with contextlib.redirect_stdout(io.StringIO()):
        lab = Datalab({"label": list(labels)}, label_name="label", verbosity=0)
        lab.find_issues(features=features, pred_probs=probabilities, issue_types={"label": {}, "outlier": {}})
    issues = lab.get_issues()
    suggested = lab.get_issues("label")["predicted_label"].where(issues["is_label_issue"])
    return pd.DataFrame({"flagged": issues["is_label_issue"] | issues["is_outlier_issue"], "suggested": suggested})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("labels", type=Path)
    parser.add_argument("--cache", metavar="DIR")
    args = parser.parse_args()
    truth = planted(pd.read_csv(args.labels).dropna(subset="sense"))
    files = [args.labels.parent / file for file in truth["file"]]
    labels = truth["label"]
    whole = visdis.audit(files, labels, cache=args.cache)
    audits = {"visdis": whole, "visdis, features alone": visdis.audit(labels=labels, features=whole.features)}
    answers = {
        name: each.pictures.assign(flagged=each.pictures["issue"].isin(["mislabelled", "outlier"]))
        for name, each in audits.items()
    }
    answers["Datalab, features alone"] = by_datalab(labels, whole.features, with_model=False)
    answers["Datalab, with a model"] = by_datalab(labels, whole.features, with_model=True)
    faulty = truth["sense"] != labels
    moved = faulty & truth["sense"].notna()
    print(f"{len(truth):,} pictures in {labels.nunique()} classes, with {faulty.sum()} faults")
    for name, answer in answers.items():
        sent = (answer["suggested"] == truth["sense"])[moved].mean()
        kept = 1 - answer["flagged"][~faulty].mean()
        f1 = f1_score(faulty, answer["flagged"])
        print(f"{name:26} F1 {f1:.3f}, moved rightly {sent:.3f}, clean kept {kept:.3f}")


if __name__ == "__main__":
    main()
