import logging
import signal

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=50,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def private_default_store(tmp_path_factory, monkeypatch):
    """No test may touch the user's own store."""
    monkeypatch.setenv("LIFESTORE_DB", str(tmp_path_factory.mktemp("default") / "life.db"))


@pytest.fixture(autouse=True)
def quiet_logger(monkeypatch):
    """A command that runs in this process prints the log from then on, which a later test must not see."""
    monkeypatch.setattr(logging.getLogger("lifestore"), "handlers", [])


@pytest.fixture(autouse=True, scope="session")
def ctrl_c_is_heard():
    """A shell starts a background job with it ignored, and tests that wait for it would never end."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
