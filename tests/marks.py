"""A shorter run of a parametrised test for the quick suite."""

import pytest


def slow_but(quick, cases):
    """Return the cases for `parametrize`, with all of them marked slow but the one that equals `quick`."""
    cases = list(cases)
    assert quick in cases
    marked = []
    for case in cases:
        values = case if isinstance(case, tuple) else (case,)
        marked.append(pytest.param(*values, marks=() if case == quick else pytest.mark.slow))
    return marked
