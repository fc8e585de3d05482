import pytest

import lifestore


@pytest.fixture
def store():
    with lifestore.open(":memory:") as store:
        yield store
