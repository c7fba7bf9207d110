"""Programs that die, disks that fill and a second profiler: nothing is lost, and nothing is silent."""

import fcntl
import os
import re
import signal
import subprocess
import termios

import pytest
from command import lanescope
from gpu.runs import COUNTING, PART, RUN, TRACING, Report, results, sectors_of

pytestmark = pytest.mark.gpu

EARLY, FLOOD = 50, 30000  # launches in faults.cu
FLOOD_RESULT = [str((EARLY + 4 * FLOOD) * PART)]
MODES = pytest.mark.parametrize("flags", [TRACING, COUNTING], ids=["trace", "counters"])


def failing(runner, fault, flags=TRACING):
    return *RUN, *flags, "-o", "p.lsp", "--", *runner.program("faults.cu", fault)


def pid_when_ready(process):
    word, pid = process.stdout.readline().split()
    assert word == "ready"
    return int(pid)


def check_partial(path, flags=TRACING):
    """The first kernel's launches ended a second before the fault."""
    report = Report(path)
    assert report.timed("bump<0>") == EARLY
    assert report.partial and "partial" in report.notes
    if flags is COUNTING:
        assert report.sectors("bump<0>") == {sectors_of(PART)}
        report.check_every_kernel()


@pytest.mark.parametrize(
    ("fault", "status"), [("crash", 128 + signal.SIGSEGV), ("abort", 128 + signal.SIGABRT), ("_exit", 3)]
)
def test_a_sudden_end(fault, status, runner):
    assert runner.run(*failing(runner, fault)).returncode == status
    check_partial(runner.folder / "p.lsp")


def test_os_exit(runner):
    assert runner.run(*RUN, *TRACING, "-o", "p.lsp", "--", *runner.program("os_exit.py")).returncode == 3
    report = Report(runner.folder / "p.lsp")
    assert report.timed("cos") == 50
    assert report.partial and "partial" in report.notes


@MODES
def test_an_illegal_access_reaches_the_program(flags, runner):
    done = runner.run(*failing(runner, "illegal-access", flags))
    assert (done.returncode, results(done)) == (1, ["cudaErrorIllegalAddress"])
    check_partial(runner.folder / "p.lsp", flags)
    first_note = Report(runner.folder / "p.lsp").json["notes"][0]
    assert "illegal address (CUDA_ERROR_ILLEGAL_ADDRESS" in first_note and "stray" in first_note
    if flags is COUNTING:
        assert len(Report(runner.folder / "p.lsp").launches("stray")) == 1


@MODES
def test_sigkill_of_the_program(flags, runner):
    with runner.started(*failing(runner, "wait", flags)) as process:
        os.kill(pid_when_ready(process), signal.SIGKILL)
        assert runner.finish(process).returncode == 128 + signal.SIGKILL
    check_partial(runner.folder / "p.lsp", flags)


def test_sigterm_is_passed_on(runner):
    with runner.started(*failing(runner, "wait")) as process:
        pid_when_ready(process)
        process.terminate()
        assert runner.finish(process).returncode == 128 + signal.SIGTERM
    check_partial(runner.folder / "p.lsp")


def test_ctrl_c_on_a_terminal(runner):
    def adopt_terminal():
        fcntl.ioctl(0, termios.TIOCSCTTY, 0)
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # a shell's background job ignores it

    keyboard, terminal = os.openpty()
    with runner.started(*failing(runner, "wait"), stdin=terminal, preexec_fn=adopt_terminal) as process:
        pid_when_ready(process)
        os.write(keyboard, b"\x03")
        assert runner.finish(process).returncode == 128 + signal.SIGINT
    os.close(keyboard)
    os.close(terminal)
    check_partial(runner.folder / "p.lsp")


def test_sigkill_of_both_leaves_a_spool_that_opens(runner):
    with runner.started(*failing(runner, "wait")) as process:
        pid_when_ready(process)
        os.killpg(process.pid, signal.SIGKILL)
        runner.finish(process)
    (spool,) = runner.folder.glob("*.spool")
    assert lanescope("report", spool, "-o", runner.folder / "p.lsp").returncode == 0
    check_partial(runner.folder / "p.lsp")


def test_the_program_outlives_lanescope(runner):
    with runner.started(*failing(runner, "brief")) as process:
        pid_when_ready(process)
        process.kill()
        runner.finish(process)  # the program holds the pipes until it ends
    (spool,) = runner.folder.glob("*.spool")
    report = Report(spool)
    assert report.timed("bump<0>") == EARLY and not report.partial


def test_signals_input_output_and_status_pass_through(runner):
    with runner.started(*failing(runner, "converse")) as process:
        pid_when_ready(process)
        process.send_signal(signal.SIGUSR1)
        done = runner.finish(process, "größe\n")
    assert (done.returncode, results(done)) == (7, [str(EARLY * PART)])
    assert done.stdout.startswith("heard größe\n") and "said on stderr" in done.stderr
    report = Report(runner.folder / "p.lsp")
    assert report.timed("bump<0>") == EARLY and not report.partial


def test_a_limit_on_file_size_is_reported_and_spares_the_program(runner):
    limited = ("bash", "-c", 'ulimit -f 256; exec "$@"', "-", *runner.program("faults.cu", "flood"))
    done = runner.run(*RUN, *TRACING, "-o", "p.lsp", "--", *limited)
    assert (done.returncode, results(done)) == (0, FLOOD_RESULT)
    report = Report(runner.folder / "p.lsp")
    assert report.partial and re.search("too large|disk", report.notes), report.notes
    assert report.timed("bump<0>") == EARLY
    assert report.timed("bump") < EARLY + FLOOD


def test_a_full_disk_is_reported_and_spares_the_program(runner):
    in_own_mounts = ("unshare", "--map-root-user", "--mount")
    if subprocess.run([*in_own_mounts, "true"], capture_output=True).returncode:
        pytest.skip("needs a mount namespace")
    small_disk = 'mkdir disk && mount -t tmpfs -o size=256k none disk && cd disk && exec "$@"'
    done = runner.run(*in_own_mounts, "sh", "-c", small_disk, "-", *failing(runner, "flood"))
    assert results(done) == FLOOD_RESULT
    assert re.search("No space left|disk is full", done.stdout + done.stderr)
    assert "Traceback" not in done.stderr


@MODES
def test_torch_profiler_in_the_same_process(flags, runner):
    report = runner.profile_like_plain(runner.program("torch_profiler.py"), flags)
    assert report.timed("cos") == 30
    if flags is COUNTING:
        report.check_every_kernel()
        assert report.sectors("cos|erf|tanh") == {sectors_of(1 << 22)}
    whole = report.timed("cos|erf|tanh") == 90
    assert whole or "another profiler" in report.notes.lower(), report.notes
