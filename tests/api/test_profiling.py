"""`profile()` with the real helper process, planner and reader, around a stand-in for the collector."""

import ctypes
import os
import re
import shutil
import signal
import socket
import struct
import subprocess
import sys
import tarfile
import tempfile
import threading
import time
from pathlib import Path

import pytest
from scenarios import INSTRUCTIONS, METRICS

import lanescope
from lanescope import LanescopeError
from lanescope.collect.nvidia import library, machine, session
from lanescope.collect.nvidia.wire import FRAME, WireReader, block
from lanescope.metrics.nvidia.libraries import find_cupti
from lanescope.model.profile import Device, Profile

ROOT = Path(__file__).parents[2]
H100 = Device(0, "nvidia", "Test GPU", "GH100")


class StandIn(library.Collector):
    """Leaves the records that the real one made on an H100."""

    recorded = settings = None
    running = False

    def start(self, settings):
        settings = {name.lower(): value for name, value in settings.items()}
        assert not StandIn.running and settings.keys() <= dict(library.Settings._fields_).keys()
        StandIn.settings, StandIn.running = settings, True
        return True

    def stop(self):
        StandIn.running = False
        shutil.copytree(self.recorded, self.settings["spool"], dirs_exist_ok=True)


def ask_for_the_plan():
    """Without letting go of the GIL, as in a launch. Returns the refusal."""
    content = block(b"GH100") + struct.pack("=I", 130001) + block(bytes(find_cupti()))
    question, head = FRAME.pack(0, len(content)) + content, ctypes.create_string_buffer(FRAME.size)
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(str(StandIn.settings["socket"]))
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, struct.pack("ll", 60, 0))
        libc = ctypes.PyDLL(None)
        libc.send(connection.fileno(), question, len(question), 0)
        assert libc.recv(connection.fileno(), head, FRAME.size, socket.MSG_WAITALL) == FRAME.size
        return WireReader(connection.recv(FRAME.unpack(head)[1], socket.MSG_WAITALL)).text()


@pytest.fixture(scope="module", autouse=True)
def recorded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recorded")
    with tarfile.open(ROOT / "tests/collect/nvidia/recordings.tar.xz") as archive:
        archive.extractall(folder, [each for each in archive if "/known-auto/" in each.name], filter="data")
    StandIn.recorded = folder / "known-auto" / "run-0"
    yield
    session._process.end_helper()


@pytest.fixture(autouse=True)
def said_to_have_a_gpu(monkeypatch, tmp_path):
    monkeypatch.setattr(machine, "gpus", lambda: (H100,))
    monkeypatch.setattr(machine, "cuda_version", lambda: (13, 0))
    monkeypatch.setattr(session, "Collector", StandIn)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    before = dict(os.environ)
    yield
    assert not StandIn.running and not list(tmp_path.glob("*.spool"))
    assert os.environ.keys() == before.keys()


def helper_pid():
    return session._process.helper._process.pid


def test_blocks_are_answered_by_one_helper_while_the_gil_is_held():
    helpers = set()
    for _ in range(3):
        with lanescope.profile(METRICS) as p:
            assert ask_for_the_plan() == ""
        helpers.add(helper_pid())
        assert isinstance(p, Profile) and p.requested == list(METRICS) and len(p.launches) == 90
        assert p.kernel("copy")[INSTRUCTIONS] == 52
    assert len(helpers) == 1
    assert re.fullmatch(r"test_profiling\.py:\d+", *p.info["command"])


@pytest.mark.parametrize(
    ("options", "info", "settings"),
    [
        ({}, {"set": "basic", "replay": "auto"}, {"replay": 1}),
        ({"metrics": f"{INSTRUCTIONS}, l2.hit_rate", "replay": "kernel"}, {"set": None}, {"replay": 3}),
        (
            {"set": "trace", "kernel": "copy", "skip": 2, "count": 3, "gpu": 0, "marker": "größe"},
            {"passes": 0},
            {"replay": 0, "filter_names": 1, "skip": 2, "count": 3, "gpus": "0", "marker": "größe"},
        ),
    ],
)
def test_arguments_reach_the_collector(options, info, settings):
    with lanescope.profile(**options) as p:
        pass
    assert info.items() <= p.info.items()
    assert settings.items() <= StandIn.settings.items()


def test_the_budget_and_operators_reach_the_collector():
    with lanescope.profile(METRICS, budget=2, operators=True), socket.socket(socket.AF_UNIX) as connection:
        connection.connect(StandIn.settings["socket"])
        connection.sendall(FRAME.pack(4, 0))
        orders = connection.recv(FRAME.unpack(connection.recv(FRAME.size))[1], socket.MSG_WAITALL)
    assert struct.unpack("=15I4x2d", orders)[6::9] == (1, 2)


def test_definitions_are_read_afresh_from_the_working_directory(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for factor in (2, 3):
        Path("own.txt").write_text(f"scaled = {factor} * {INSTRUCTIONS}")
        with lanescope.profile("scaled", define=Path("own.txt")) as p:
            pass
        assert p.kernel("copy")["scaled"] == factor * 52


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"metrics": ["dram__bytes_raed.sum"]}, "dram__bytes_read.sum"),
        ({"metrics": [3]}, "a list of them"),
        ({"metrics": print}, "not a decorator"),
        ({"metrics": "full"}, 'set="full"'),
        ({"set": "all"}, "one of: trace, basic"),
        ({"replay": "application"}, "lanescope run"),
        ({"replay": "steps"}, "one of: auto, step, kernel"),
        ({"kernel": "copy("}, "not a regular expression"),
        ({"marker": "a\0b"}, "a string"),
        ({"skip": -1}, "whole number from 0"),
        ({"count": 0}, "whole number from 1"),
        ({"count": 2**64}, "whole number"),
        ({"gpu": "cuda:0"}, "whole number"),
        ({"gpu": [0, 1]}, "no GPU 1"),
        ({"budget": float("nan")}, "seconds"),
        ({"define": "absent.txt"}, "absent.txt"),
    ],
)
def test_bad_input_is_refused_before_the_block(options, words):
    with pytest.raises(LanescopeError, match=re.escape(words)), lanescope.profile(**options):
        pytest.fail("the block ran")


@pytest.mark.parametrize("kind", [ValueError, KeyboardInterrupt])
def test_an_exception_passes_through_and_what_was_collected_is_readable(kind):
    with pytest.raises(kind), lanescope.profile(METRICS) as p:
        raise kind
    assert p.kernel("copy")[INSTRUCTIONS] == 52
    assert p.notes == [f"The block ended early, with {kind.__name__}."]


def test_an_unreadable_spool_is_kept_and_hides_no_exception():
    with pytest.raises(ValueError) as caught, lanescope.profile() as p:
        spool = Path(StandIn.settings["spool"]).parent
        (spool / "lanescope-run.json").write_text("{")
        raise ValueError
    assert f"kept in {spool}" in caught.value.__notes__[0]
    with pytest.raises(LanescopeError, match="damaged"):
        p.select()
    shutil.rmtree(spool)


def test_results_cannot_be_read_early_and_a_profile_runs_once():
    p = lanescope.profile(METRICS)
    for early in (p.stop, p.select):
        with pytest.raises(LanescopeError, match="not started"):
            early()
    with p:
        with pytest.raises(LanescopeError, match="still running"):
            len(p.kernels)
        assert "still running" in repr(p) == str(p) and p._repr_html_() is None
    assert len(p.stop().kernels) == 3
    with pytest.raises(LanescopeError, match="started before"):
        p.start()


def test_nested_and_concurrent_blocks_are_refused_and_the_first_goes_on():
    errors = []

    def another():
        with pytest.raises(LanescopeError, match="Another profile") as caught:
            lanescope.profile().start()
        errors.append(caught)

    with lanescope.profile(METRICS) as p:
        another()
        thread = threading.Thread(target=another)
        thread.start()
        thread.join()
        assert ask_for_the_plan() == ""
    assert len(errors) == 2 and len(p.kernels) == 3


def test_it_is_refused_under_run_and_without_a_gpu(monkeypatch):
    monkeypatch.setattr(machine, "gpus", tuple)
    with pytest.raises(LanescopeError, match="No GPU was found"):
        lanescope.profile().start()
    with monkeypatch.context() as under_run, pytest.raises(LanescopeError, match="--marker"):
        under_run.setenv("LANESCOPE_RUN_SPOOL", "anywhere")
        lanescope.profile().start()


def test_a_collector_that_cannot_attach_says_why(tmp_path):
    script = """
import lanescope, sys
from lanescope.collect.nvidia import machine
from lanescope.model.profile import Device
machine.gpus, machine.cuda_version = lambda: [Device(0, "nvidia", None, "GH100")], lambda: (13, 0)
for _ in range(2):
    try:
        lanescope.profile(set="trace").start()
    except lanescope.LanescopeError as error:
        print(error)
"""
    (tmp_path / "not-cupti.so").touch()
    environment = os.environ | {"LANESCOPE_CUPTI": str(tmp_path / "not-cupti.so"), "TMPDIR": str(tmp_path)}
    told = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True).splitlines()
    assert len(told) == 2 and all(re.match(r"Profiling could not start: .*\.so", each) for each in told)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_leaves_the_block_alone():
    with lanescope.profile(METRICS) as p:
        if not (child := os.fork()):
            try:
                assert "forked" in repr(p.stop()) and StandIn.running
                with pytest.raises(LanescopeError, match="spawn"):
                    lanescope.profile().start()
                os._exit(0)
            finally:
                os._exit(1)
        assert os.waitpid(child, 0)[1] == 0
        assert ask_for_the_plan() == ""
    assert len(p.kernels) == 3


def test_a_helper_that_was_killed_is_replaced():
    with lanescope.profile(set="trace"):
        os.kill(helper_pid(), signal.SIGKILL)
        os.waitid(os.P_PID, helper_pid(), os.WEXITED | os.WNOWAIT)
    with lanescope.profile(METRICS):
        assert ask_for_the_plan() == ""


def test_the_helper_ends_with_a_parent_that_is_killed():
    script = """
import os
from pathlib import Path
from lanescope.collect.nvidia.helper import Helper, Order
from lanescope.collect.request import Request
from lanescope.model.profile import Device
arranged = (helper := Helper()).arrange(Order(Request(("x",)), Device(0, "nvidia"), 13, Path(), "."))
assert os.path.exists(arranged.settings["SOCKET"])
print(arranged.settings["SOCKET"], flush=True)
os.kill(os.getpid(), 9)
"""
    told = subprocess.run([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True).stdout
    folder = Path(told.strip()).parent
    assert folder.name.startswith("lanescope-")
    while folder.exists():
        time.sleep(0.02)


def test_the_settings_are_laid_out_as_in_the_header():
    header = (ROOT / "native/include/lanescope/collector.h").read_text()
    body = header.partition("struct lanescope_settings {")[2].partition("};")[0]
    kinds = {"const char*": ctypes.c_char_p, "uint64_t": ctypes.c_uint64, "uint32_t": ctypes.c_uint32}
    declared = [(name, kinds[kind]) for kind, name in re.findall(r"^ +([\w *]+) (\w+);", body, re.MULTILINE)]
    assert [(name.removesuffix("_folder"), kind) for name, kind in declared] == [*library.Settings._fields_]
