import pytest

from acp_notebook.model.transcript import Transcript
from acp_notebook.model.turn import Turn


@pytest.fixture
def transcript():
    """A transcript whose first turn is running."""
    transcript = Transcript()
    transcript.begin(Turn("first"))
    return transcript


@pytest.fixture
def events(transcript):
    events = []
    transcript.listen(events.append)
    return events
