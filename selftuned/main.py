"""`selftuned`: runs the daemon in the foreground. Workers import this module too, so its imports stay small."""

import argparse
import contextlib
import gc
import json
import os
import sys
from typing import TextIO

from selftune_client import __version__, locations
from selftune_client.service import SUPERVISED
from selftuned.base.errors import SelftuneError
from selftuned.base.files import write_file


def main() -> None:
    os.umask(0o077)
    if sys.argv[1:2] == ["hub"]:
        from selftuned.team.hub.command import run

        sys.exit(run(sys.argv[2:]))

    about = "Run the selftune daemon in the foreground. `selftuned hub` hosts a team's hub."
    parser = argparse.ArgumentParser(prog="selftuned", description=about)
    parser.add_argument("--version", action="version", version=__version__)
    parser.add_argument("--detached", action="store_true", help="close stdout when ready, or print there why not")
    parser.add_argument("--move-in", action="store_true", help="first move the TypeScript selftune's data in")
    options = parser.parse_args()
    for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):  # a worker keeps to one core
        os.environ.setdefault(variable, "1")

    starter = _take_stdout() if options.detached else None
    gc.disable()  # imports make no garbage worth looking for; the server turns it on again
    from selftuned.server import serve

    state, supervised = locations.state_folder(), SUPERVISED in os.environ
    try:
        serve(state, starter, supervised, options.move_in)
    except SelftuneError as error:
        refusal = json.dumps({"error": vars(error)})
        if starter and not starter.closed:
            with starter:
                starter.write(refusal)
        if supervised:
            with contextlib.suppress(SelftuneError, OSError):
                write_file(locations.refusal_path(state), refusal.encode())
        sys.stderr.write(f"selftuned: {error.message} {error.suggestion}\n")
        sys.exit(0 if supervised else 1)  # after any other code, launchd would start it again for ever


def _take_stdout() -> TextIO:
    """As a copy that no child inherits: a worker that held it open would keep the command waiting."""
    taken = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return taken


if __name__ == "__main__":
    main()
