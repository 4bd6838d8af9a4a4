"""`visdis` on a busy server: every element takes a while, and every job shows its progress bar first."""

import time

from streamlit.delta_generator import DeltaGenerator

from visdis.cli import main

enqueue = DeltaGenerator._enqueue


def slowly(*arguments, **options):
    from visdis.ui.shared import work

    work.WAIT_SECONDS = 0
    time.sleep(0.01)
    return enqueue(*arguments, **options)


if __name__ == "__main__":
    DeltaGenerator._enqueue = slowly
    main()
