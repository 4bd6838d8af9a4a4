"""`visdis` with the test run's memo of the models' answers."""

from tests.answers import remember_answers
from visdis.cli import main

if __name__ == "__main__":
    remember_answers()
    main()
