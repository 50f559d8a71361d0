import pytest

from selftuned.runtime.workers import Workers


@pytest.fixture(scope="package")
def workers():
    shared = Workers()
    yield shared
    shared.close()


@pytest.fixture
def bench(bench, workers):
    """These tests share their worker processes: loading the embeddings anew would take most of each one's time."""
    own, bench.runtime.workers = bench.runtime.workers, workers
    yield bench
    bench.runtime.workers = own
