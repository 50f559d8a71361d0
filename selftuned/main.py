"""`selftuned`: runs the daemon in the foreground. Workers import this module too, so its imports stay small."""

import argparse
import json
import os
import sys

from selftune_client import __version__, locations
from selftuned.base.errors import SelftuneError


def main() -> None:
    parser = argparse.ArgumentParser(prog="selftuned", description="Run the selftune daemon in the foreground.")
    parser.add_argument("--version", action="version", version=__version__)
    parser.add_argument("--detached", action="store_true", help="close stdout when ready, or print there why not")
    options = parser.parse_args()
    os.umask(0o077)
    for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"):  # a worker keeps to one core
        os.environ.setdefault(variable, "1")

    from selftuned.server import serve

    try:
        serve(locations.state_folder(), options.detached)
    except SelftuneError as error:
        if options.detached:
            sys.stdout.write(json.dumps({"error": vars(error)}))
        sys.exit(f"selftuned: {error.message} {error.suggestion}")


if __name__ == "__main__":
    main()
