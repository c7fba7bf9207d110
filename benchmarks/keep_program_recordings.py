"""Add recordings of examples/programs to those that the tests use, in place of any of the same name.

    python benchmarks/keep_program_recordings.py ARCHIVE...

The archives are those of record_program_traces.py and record_program_profiles.py. What is kept names no
folder of the recording machine, and traces lose the events that are too many: arrows and brief Python calls.
Profiles lose their device code and activity, and long ones their later steps.
"""

import json
import re
import sys
import tarfile
import tempfile
from pathlib import Path

import numpy as np
from programs import RECORDINGS

from lanescope import store
from lanescope.model.profile import Profile
from lanescope.model.rows import keep_rows
from lanescope.model.tables import Activity

BRIEF_CALL_US = 40
# Only the slow forms' step times are scored.
LAUNCHES_AFTER_RECORDING = {".slow": 20_000, ".fixed": 600}
DROPPED_KINDS = "ac2g", "gpu_user_annotation"
DROPPED_ARGUMENTS = "Ev Idx", "Record function id", "kernel_file", "kernel_hash", "memory bandwidth (GB/s)"
FOLDERS = re.compile(r"^/.*?/(?=site-packages/|dist-packages/|lib/python3|torchinductor_)|^/.*/")


def trim_trace(source: Path, target: Path) -> None:
    trace = json.loads(source.read_text())
    events = []
    for event in trace["traceEvents"]:
        kind = event.get("cat")
        if kind in DROPPED_KINDS or (kind == "python_function" and event["dur"] < BRIEF_CALL_US):
            continue
        for argument in DROPPED_ARGUMENTS:
            event.get("args", {}).pop(argument, None)
        events.append(event | {"name": re.sub(r" at 0x\w+", "", without_folders(event["name"]))})
    kept = {"deviceProperties": trace["deviceProperties"], "traceEvents": events}
    target.write_text(json.dumps(kept, separators=(",", ":")))


def trim_profile(source: Path, target: Path) -> None:
    profile = store.read(source)
    cut_short(profile, LAUNCHES_AFTER_RECORDING[source.suffixes[0]])
    for table in profile.frames, profile.sites:
        table.file = np.array([without_folders(file) for file in table.file], object)
    profile.sources = {without_folders(path): file for path, file in profile.sources.items()}
    profile.info["command"] = [without_folders(word) for word in profile.info["command"]]
    profile.binaries, profile.processes, profile.activity = [], [], Activity()
    for device in profile.devices:
        device.attributes.pop("uuid", None)
    store.write(profile, target, force=True)


def cut_short(profile: Profile, launches_after: int) -> None:
    """A long run keeps its first steps, up to well after the first that were recorded in detail."""
    launches, disturbances = profile.launches, profile.disturbances
    called = np.sort(launches.start_ns - np.nan_to_num(launches.queued_ns))
    recorded = (disturbances.start_ns + disturbances.duration_ns)[disturbances.kind == "context"][-1:]
    last = int(np.searchsorted(called, recorded).sum()) + launches_after
    if last >= len(called):
        return
    for name in "launches", "transfers", "calls", "operators", "python_spans", "disturbances":
        table = getattr(profile, name)
        times = table.start_ns - np.nan_to_num(getattr(table, "queued_ns", 0))
        keep_rows(profile, name, np.flatnonzero(~(times >= called[last])))


def without_folders(path: str) -> str:
    """A library's path keeps the part that marks it as one."""
    return FOLDERS.sub(lambda match: "env/" if "/" in path[match.end() :] else "", path)


def main(archives: list[str]) -> None:
    with tempfile.TemporaryDirectory() as kept, tempfile.TemporaryDirectory() as new:
        for path, folder in [(RECORDINGS, kept)] * RECORDINGS.exists() + [(each, new) for each in archives]:
            with tarfile.open(path) as archive:
                archive.extractall(folder, filter="data")
        keepers = {".json": trim_trace, ".lsp": trim_profile, ".time": Path.replace, ".plain": Path.replace}
        for path in Path(new).iterdir():
            if path.suffix in keepers:
                keepers[path.suffix](path, Path(kept, path.name))
        with tarfile.open(RECORDINGS, "w:xz", preset=6, format=tarfile.USTAR_FORMAT) as archive:
            for path in sorted(Path(kept).iterdir(), key=lambda path: (path.suffix, path.name)):
                archive.add(path, path.name)


if __name__ == "__main__":
    main(sys.argv[1:])
