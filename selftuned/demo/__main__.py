"""`python -m selftuned.demo FOLDER SEED`: takes the tour in that folder, and prints each step as a line of JSON."""

import contextlib
import json
import sys
from pathlib import Path

from selftuned.base.errors import SelftuneError


def main() -> None:
    from selftuned.demo.tour import Tour

    def tell(step: str, report: object) -> None:
        with open(sys.stdout.fileno(), "w", closefd=False) as pipe:  # so nothing is left to fail again at exit
            pipe.write(json.dumps([step, report]) + "\n")

    try:
        tour = Tour(Path(sys.argv[1]), int(sys.argv[2]))
        with contextlib.closing(tour.runtime):
            for step, report in tour.steps():
                tell(step, report)
    except SelftuneError as error:
        tell("error", vars(error))
    except (KeyboardInterrupt, BrokenPipeError):
        pass


if __name__ == "__main__":
    main()
