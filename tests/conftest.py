import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def real_data():
    """The folder of public scans, which are not part of the repository."""
    if "ATLASFUSE_DATA" not in os.environ:
        pytest.skip("ATLASFUSE_DATA is unset")
    return Path(os.environ["ATLASFUSE_DATA"])
