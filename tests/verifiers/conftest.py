import sys

import pytest

from contlab import confinement


@pytest.fixture
def consent():
    """Lets a test's own code run where there is no sandbox."""
    with confinement.allowing_unconfined(sys.platform != "linux"):
        yield
