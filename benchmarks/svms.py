"""Times the matrix of rho against a loop of scikit-learn's calibrated linear SVC.

python -m benchmarks.svms [--queries 60] [--pictures 100]
"""

import argparse
import time
from collections.abc import Sequence
from itertools import combinations

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.svm import LinearSVC

from benchmarks.machine import processor_name
from visdis.model.arrays import Floats, Rows
from visdis.model.similarity import unit
from visdis.model.svm import halves, rho_matrix

WIDTH = 384  # the default backbone's


def reference_rho(vectors: Floats, bags: Sequence[Rows], seed: int) -> Floats:
    """Compute rho with scikit-learn, one SVM at a time and on one split."""
    splits = halves(bags, np.random.default_rng(seed))
    rho = np.full((len(bags), len(bags)), 0.5)
    for m, n in combinations(range(len(bags)), 2):
        (train_m, test_m), (train_n, test_n) = splits[m], splits[n]
        sides = np.repeat([0, 1], [len(train_m), len(train_n)])
        balance = len(sides) / (2 * np.bincount(sides))[sides]
        svm = CalibratedClassifierCV(LinearSVC(random_state=0), ensemble=False)
        svm.fit(vectors[np.r_[train_m, train_n]], sides, sample_weight=balance)
        right = svm.predict_proba(vectors[test_m])[:, 0].mean(), svm.predict_proba(vectors[test_n])[:, 1].mean()
        rho[m, n] = rho[n, m] = np.mean(right)
    return rho


def random_bags(queries: int, pictures: int) -> tuple[Floats, list[Rows]]:
    """Return embeddings and bags: about four queries for each sense, with up to half of their pictures random."""
    rng = np.random.default_rng(0)
    centres = unit(rng.standard_normal((queries // 4 + 2, WIDTH)))
    own, wrong = rng.integers(len(centres), size=(queries, 1)), rng.integers(len(centres), size=(queries, pictures))
    senses = np.where(rng.random(wrong.shape) < rng.uniform(0, 0.5, own.shape), wrong, own).ravel()
    vectors = unit(centres[senses] + 1.5 * unit(rng.standard_normal((len(senses), WIDTH))))
    return vectors.astype(np.float32), np.split(np.arange(len(senses)), queries)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--queries", type=int, default=60)
    parser.add_argument("--pictures", type=int, default=100)
    args = parser.parse_args()
    vectors, bags = random_bags(args.queries, args.pictures)
    pairs = np.triu_indices(len(bags), k=1)
    seconds, rhos = [], []
    for compute in (reference_rho, rho_matrix):
        start = time.perf_counter()
        rhos.append(compute(vectors, bags, 0)[pairs])
        seconds.append(time.perf_counter() - start)
    print(processor_name())
    print(f"{len(pairs[0]):,} pairs of synthetic bags, with rho from {rhos[0].min():.2f} to {rhos[0].max():.2f}")
    print(f"scikit-learn {seconds[0]:.1f} s, visdis {seconds[1]:.2f} s: {seconds[0] / seconds[1]:.1f}x (goal 20x)")
    print(f"mean difference in rho {np.abs(rhos[0] - rhos[1]).mean():.4f} (goal under 0.02)")


if __name__ == "__main__":
    main()
