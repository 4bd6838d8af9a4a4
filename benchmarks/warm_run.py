"""Times a warm `visdis run` on the sample against importing torch, each in a new process.

python -m benchmarks.warm_run
"""

import tempfile
from statistics import median

from benchmarks.machine import processor_name
from benchmarks.processes import in_new_process, visdis

ROUNDS = 5


def import_torch() -> None:
    import torch  # noqa: F401


def main() -> None:
    with tempfile.TemporaryDirectory() as cache:
        command = visdis, "run", "glass", "--cache", cache
        assert not in_new_process(*command).outcome
        imports, runs = [], []
        for _ in range(ROUNDS):  # taking turns, so that a busy moment hits both
            imports.append(in_new_process(import_torch))
            runs.append(in_new_process(*command))
    theirs = median(cost.seconds for cost in imports)
    ours = median(cost.seconds for cost in runs)
    print(processor_name())
    print(f"import torch {theirs:.2f} s, visdis {ours:.2f} s: {ours / theirs:.2f}x (goal 1x)")
    print(f"peak memory {max(cost.memory for cost in runs) / 1e6:.0f} MB (goal 400)")


if __name__ == "__main__":
    main()
