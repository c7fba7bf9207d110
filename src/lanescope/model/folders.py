"""Where lanescope keeps what it can make again."""

import os
from pathlib import Path


def cache_folder() -> Path:
    cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111 (never raises)
    return Path(cache, "lanescope")
