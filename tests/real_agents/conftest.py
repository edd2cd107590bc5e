import threading

import pytest


@pytest.fixture
def release():
    """An event for a step's `after`. It is set at the end, so that no thread of the model is left waiting."""
    event = threading.Event()
    yield event
    event.set()
