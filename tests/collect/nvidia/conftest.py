from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def recordings(unpack):
    """Spools that tests/gpu/test_scenarios.py made on an H100."""
    return unpack(Path(__file__).with_name("recordings.tar.xz"))
