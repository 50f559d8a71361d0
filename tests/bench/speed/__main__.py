"""Times everything that users call. docs/speed.md explains the method.

    python -m tests.bench.speed [PART...] [--history HOME] [--sessions 200 2000 20000] [--skills 10 500] [--only TEXT]

It exits 1 if a command or route has no case, a case fails, or something interactive grows with history.
"""

import argparse
import signal
import sys
import time
from pathlib import Path

from tests.bench.speed import formats, headline, pages, surface, transcript
from tests.bench.speed.timing import describe_machine

PARTS = {
    "headline": headline.report,
    "surface": surface.report,
    "pages": pages.report,
    "transcript": transcript.report,
    "formats": formats.report,
}

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; by default all")
parser.add_argument("--history", type=Path, help="headline: copy this home's .claude instead of generating one")
parser.add_argument("--sessions", type=int, nargs=3, default=[200, 2000, 20_000], help="small, usual and long history")
parser.add_argument("--skills", type=int, nargs=2, default=[10, 500], help="few and many")
parser.add_argument("--megabytes", type=int, default=500, help="transcript: its size")
parser.add_argument("--only", default="", help="surface: the cases whose names hold this text")
options = parser.parse_args()
if unknown := set(options.parts) - set(PARTS):
    parser.error(f"there is no part {unknown.pop()}")

signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that its daemons are stopped
started, faults = time.monotonic(), []
print(describe_machine())
for part in options.parts or PARTS:
    faults += PARTS[part](options)
print("\n## Flagged\n", *(f"- {fault}" for fault in faults or ["Nothing."]), sep="\n")
print(f"\nThe run took {time.monotonic() - started:.0f} s.")
sys.exit(bool(faults))
