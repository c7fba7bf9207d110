"""Large pass plans take seconds to make, so they are kept in the user's cache folder."""

import gzip
import hashlib
import json
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from lanescope.model.folders import cache_folder


def remembered(question: Any, makers: list[Path], make: Callable[[], Any]) -> Any:
    """What `make` gives, in plain JSON values. An answer holds until one of the `makers` changes."""
    stamps = [(str(path), (stat := path.stat()).st_size, stat.st_mtime_ns) for path in makers]
    digest = hashlib.sha256(json.dumps([question, stamps]).encode()).hexdigest()
    path = cache_folder() / "plans" / f"{digest[:32]}.json.gz"
    # gzip's checksum exposes a file that is damaged, or that another process is still writing.
    with suppress(OSError, EOFError, ValueError, zlib.error):
        return json.loads(gzip.decompress(path.read_bytes()))
    answer = make()
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(gzip.compress(json.dumps(answer).encode(), 1))
    return answer
