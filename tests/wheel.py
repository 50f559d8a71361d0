"""The built wheel, installed outside the checkout. It needs no network: the dependencies are the test run's own."""

import os
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from selftuned.base.bundled import SENTENCE_MODEL

CHECKOUT = Path(__file__).parent.parent


@pytest.fixture(scope="session")
def installed_program(tmp_path_factory):
    """The path of its `selftune` command."""
    folder = tmp_path_factory.mktemp("wheel")
    python = folder / "venv/bin/python"

    env = os.environ | {"SELFTUNE_SENTENCE_MODEL": str(SENTENCE_MODEL)}

    def run(*argv):
        done = subprocess.run(argv, cwd=folder, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.strip()

    run(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", folder, CHECKOUT)
    venv.create(folder / "venv", symlinks=True)
    # A folder named in a .pth file has its own .pth files ignored, so the editable install stays out.
    packages = Path(run(python, "-c", "import sysconfig; print(sysconfig.get_path('purelib'))"))
    (packages / "borrowed.pth").write_text(f"{sysconfig.get_path('purelib')}\n{sysconfig.get_path('platlib')}\n")
    run(python, "-m", "installer", "--no-compile-bytecode", *folder.glob("*.whl"))
    assert run(python, "-c", "import selftuned; print(selftuned.__file__)").startswith(str(packages))
    return python.with_name("selftune")
