"""Audits real searches as if each were a class that a scraper left, and counts the junk and the senses found.

python -m benchmarks.audit_searches FOLDER...

A folder is laid out as for benchmarks/searches.py, with a results.csv.
"""

import argparse
from pathlib import Path

import pandas as pd
from sklearn.metrics import f1_score

import visdis
from benchmarks.searches import UNSURE, read_searches


def report(folder: Path) -> str:
    results = pd.read_csv(folder / "results.csv").query("query == keyword").reset_index()
    for search in read_searches(folder):
        own = results["keyword"] == search.keyword
        results.loc[own, "true"] = [sense or "" for sense in search.senses(results["file"][own])]
    found = visdis.audit([folder / file for file in results["file"]], results["keyword"]).pictures
    scored = (results["true"] != UNSURE) & (found["issue"] != "duplicate")
    junk, flagged = (results["true"] == "")[scored], found["issue"].notna()[scored]
    wanted = results["true"].replace(["", UNSURE], None).groupby(results["keyword"]).nunique()
    right = (found.groupby("label")["sense"].nunique() == wanted).sum()
    f1 = f"junk found, F1 {f1_score(junk, flagged):.3f}; " if junk.any() else ""
    return (
        f"{f1}sound pictures kept {1 - flagged[~junk].mean():.3f}; senses counted rightly in {right} of {len(wanted)}"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path)
    for folder in parser.parse_args().folders:
        print(f"{folder.name}: {report(folder)}")
