"""Times a warm `visdis run` on the sample against importing torch, each in a new process.

python -m benchmarks.warm_run
"""

import tempfile
from statistics import median

from benchmarks.machine import processor_name
from benchmarks.processes import in_new_process, visdis


def import_torch() -> None:
    import torch  # noqa: F401


def main() -> None:
    with tempfile.TemporaryDirectory() as cache:
        command = visdis, "run", "glass", "--cache", cache
        assert not in_new_process(*command).outcome
        turns = [(in_new_process(import_torch), in_new_process(*command)) for _ in range(5)]
    theirs, ours = (median(cost.seconds for cost in costs) for costs in zip(*turns, strict=True))
    print(processor_name())
    print(f"import torch {theirs:.2f} s, visdis {ours:.2f} s: {ours / theirs:.2f}x (goal 1x)")
    print(f"peak memory {max(cost.memory for _, cost in turns) / 1e6:.0f} MB (goal 400)")


if __name__ == "__main__":
    main()
