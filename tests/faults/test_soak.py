"""`pytest tests/faults/test_soak.py --slow -s` runs the full soak too, and prints its counts."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from tests.wheel import CHECKOUT

APART = ["unshare", "--mount", "--net", "--pid", "--fork", "--mount-proc", "--kill-child"]
APART += ["--map-root-user"] if os.geteuid() else []


@pytest.mark.parametrize(("seed", "kills"), [(1, 4), pytest.param(2, 100, marks=pytest.mark.slow)])
def test_nothing_is_lost_or_left_behind(tmp_path_factory, seed, kills):
    if not shutil.which("unshare") or subprocess.run([*APART, "true"], capture_output=True).returncode:
        pytest.skip("the soak needs Linux namespaces, for a small disk and a process table of its own")
    soak = [sys.executable, "-m", "tests.faults.soak", tmp_path_factory.mktemp("soak"), str(seed), str(kills)]
    done = subprocess.run([*APART, *soak], cwd=CHECKOUT, capture_output=True, text=True, timeout=300 + 30 * kills)
    print(done.stdout)
    assert done.returncode == 0, done.stderr
    counts = json.loads(done.stdout)
    assert counts["kills"] == kills
    assert min(counts["prompts"], counts["deployed"], counts["rolled_back"], counts["full disks"]) > 0
    assert any(name.endswith("_FAILED") for name in counts)
