"""From a job to its saved profiles, by way of a spool that outlasts any failure."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from lanescope import store
from lanescope.collect.backend import Progress, Recorder
from lanescope.collect.output_names import expand, fixed_folder, this_process, varies
from lanescope.collect.run_info import is_capture
from lanescope.model.errors import LanescopeError
from lanescope.model.profile import Profile

_NEARLY_FULL_BYTES = 1 << 20


def record(job: Recorder, output: Path, force: bool, progress: Progress) -> tuple[Profile, int]:
    """The profile, saved as `output`, and the program's exit status."""
    with _spool(output.parent, output.stem) as spool:
        status = job.run(spool, progress)
        progress("saving the profile")
        profile = job.profile(spool)
        _note_ending(profile, status, spool)
        store.write(profile, output, force)
    return profile, status


def record_all(
    job: Recorder, output: Path, force: bool, progress: Progress
) -> tuple[Profile, int, list[Path]]:
    """`output` may name a file for each rank. Gives the first one's profile, and every file."""
    if not varies(output):
        return *record(job, output, force, progress), [output]
    first, saved = None, []
    with _spool(fixed_folder(output), expand(output, this_process()).stem) as spool:
        status = job.run(spool, progress)
        progress("saving the profiles")
        for path, profile in _profiles(job, spool, output):
            _note_ending(profile, status, spool)
            with suppress(OSError):  # writing says what is wrong
                path.parent.mkdir(parents=True, exist_ok=True)
            store.write(profile, path, force)
            first = first or profile
            saved.append(path)
    assert first
    return first, status, saved


@contextmanager
def _spool(folder: Path, stem: str) -> Iterator[Path]:
    spool = Path(tempfile.mkdtemp(".spool", f"{stem[:100]}-", folder)).absolute()
    try:
        yield spool
    except LanescopeError as error:
        with suppress(OSError):
            spool.rmdir()
        if not spool.exists():
            raise
        raise LanescopeError(f"{error} What was collected is kept: lanescope report {spool}") from None
    shutil.rmtree(spool, ignore_errors=True)


def _profiles(job: Recorder, spool: Path, output: Path) -> Iterator[tuple[Path, Profile]]:
    # Only NVIDIA's jobs can tell their processes apart.
    split = getattr(job, "profiles", None)
    found = False
    for each in split(spool, partial(expand, output)) if split else ():
        found = True
        yield each
    if not found:
        yield expand(output, this_process()), job.profile(spool)


def _note_ending(profile: Profile, status: int, spool: Path) -> None:
    if not is_capture(profile):
        profile.info["exit_status"] = status
    if status:
        profile.notes.append(f"The program exited with status {status}.")
    if profile.info.get("partial") and shutil.disk_usage(spool).free < _NEARLY_FULL_BYTES:
        profile.notes.append(
            "The disk is full, which may have cut the recording short. Give -o another place."
        )
