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
    """Return the figures of one folder's audit as a line."""
    results = pd.read_csv(folder / "results.csv").query("query == keyword").reset_index()
    for search in read_searches(folder):
        own = results["keyword"] == search.keyword
        results.loc[own, "true"] = [sense or "" for sense in search.senses(results["file"][own])]
    found = visdis.audit([folder / file for file in results["file"]], results["keyword"]).pictures
    scored = (results["true"] != UNSURE) & (found["issue"] != "duplicate")
    is_junk = (results["true"] == "")[scored]
    is_flagged = found["issue"].notna()[scored]
    true_counts = results["true"].replace(["", UNSURE], None).groupby(results["keyword"]).nunique()
    found_counts = found.groupby("label")["sense"].nunique()
    figures = [f"junk found, F1 {f1_score(is_junk, is_flagged):.3f}"] if is_junk.any() else []
    figures.append(f"sound pictures kept {1 - is_flagged[~is_junk].mean():.3f}")
    figures.append(f"senses counted rightly in {(found_counts == true_counts).sum()} of {len(true_counts)}")
    return "; ".join(figures)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path)
    for folder in parser.parse_args().folders:
        print(f"{folder.name}: {report(folder)}")
