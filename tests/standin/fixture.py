import pytest

from tests.standin.server import ModelServer


@pytest.fixture
def model_server():
    with ModelServer() as server:
        yield server
