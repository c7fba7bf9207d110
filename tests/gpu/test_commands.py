import json
import subprocess
import sys
from pathlib import Path

import pytest
from command import lanescope, report_json

from lanescope.metrics.nvidia.libraries import find_cupti

pytestmark = pytest.mark.gpu

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"


def test_run_with_no_flags_prints_counters_after_the_programs_output(scenarios_program, tmp_path):
    done = lanescope("run", "--", scenarios_program, "known", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith("checksum ")
    assert "L2 hit" in done.stdout and "transpose" in done.stdout
    assert [path.name for path in tmp_path.iterdir()] == ["scenarios.lsp"]
    for kernel in report_json(tmp_path / "scenarios.lsp")["kernels"]:
        assert {"dram.bytes_read", "inst.executed", "pipe.tensor", "occupancy.achieved"} <= kernel[
            "metrics"
        ].keys()


def test_an_unknown_metric_is_refused_before_the_program_starts(tmp_path):
    done = lanescope("run", "--metrics", "dram__bytes_raed.sum", "--", "touch", "started", cwd=tmp_path)
    assert done.returncode == 2
    assert "dram__bytes_read.sum" in done.stderr
    assert list(tmp_path.iterdir()) == []


def run_refused(folder, *program, **errors):
    real, stand_in = find_cupti(), folder / "libcupti.so.refusing"
    source = Path(__file__).parent / "programs" / "refusing_cupti.cpp"
    flags = [
        f"-Wl,--no-as-needed,-rpath,{real.parent}",
        *(f"-D{name}={code}" for name, code in errors.items()),
    ]
    subprocess.run(["c++", "-shared", "-fPIC", source, *flags, real, "-o", stand_in], check=True)
    for name in ("libnvperf_host.so", "libcheckpoint.so"):
        (folder / name).symlink_to(real.with_name(name))
    return lanescope("run", "-o", folder / "p.lsp", *program, env={"LANESCOPE_CUPTI": str(stand_in)})


def test_where_the_deprecated_calls_are_refused_the_default_samples(scenarios_program, tmp_path):
    done = run_refused(tmp_path, scenarios_program, "two-limits", SESSIONS=38)
    assert done.returncode == 0, done.stderr
    (copy,) = report_json(tmp_path / "p.lsp", "-k", "stream_through")["kernels"]
    read = copy["metrics"]["dram.bytes_read"]
    assert (read["value"], read["origin"]) == (pytest.approx(1 << 28, rel=0.03), "estimated")
    assert "sampled instead" in " ".join(done.stdout.split())


def test_refused_counters_leave_the_trace_and_name_the_cure(scenarios_program, tmp_path):
    done = run_refused(tmp_path, scenarios_program, "known", SESSIONS=35, SAMPLING=35)
    assert done.returncode == 0, done.stderr
    assert "NVreg_RestrictProfilingToAdminUsers=0" in done.stdout
    kernels = report_json(tmp_path / "p.lsp")["kernels"]
    assert [(k["launches"], k["measured_launches"], k["duration_ns"]["min"] > 0) for k in kernels] == [
        (30, 0, True)
    ] * 3


def test_demo(tmp_path):
    done = lanescope("demo", "-o", tmp_path / "demo.lsp")
    assert done.returncode == 0, done.stderr
    assert "recording" not in done.stdout
    kernels = report_json(tmp_path / "demo.lsp")["kernels"]
    assert [kernel["name"].partition("(")[0] for kernel in kernels] == ["naive_sgemm", "transpose", "copy"]
    assert kernels[2]["metrics"]["smsp__inst_executed.sum"]["value"] == 52


def test_doctor_measures_a_kernel():
    done = lanescope("doctor")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "read 16 sectors" in done.stdout


def test_devices_agrees_with_nvidia_smi():
    query = ["nvidia-smi", "--query-gpu=uuid,name,power.limit,compute_cap", "--format=csv,noheader,nounits"]
    listed = {
        row.split(", ")[0]: row.split(", ")[1:]
        for row in subprocess.check_output(query, text=True).splitlines()
    }
    device = json.loads(lanescope("devices", "--format", "json").stdout)["devices"][0]
    facts = device["attributes"]
    assert listed[facts["uuid"]] == [
        device["name"],
        f"{facts['power_limit_w']:.2f}",
        facts["compute_capability"],
    ]
    assert facts["l2_bytes"] > 2**20 and 0 < facts["temperature_c"] < 110


def test_the_collector_can_be_restarted_in_one_process(tmp_path):
    script = Path(__file__).parent / "programs" / "restart.py"
    assert subprocess.check_output([sys.executable, script, tmp_path], text=True).split() == [
        "copy",
        "transpose",
    ]


def test_a_training_loop_gets_counters_with_no_flags(tmp_path):
    done = lanescope("run", "--", sys.executable, BENCHMARKS / "transformer_step.py", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    kernels = report_json(tmp_path / "transformer_step.lsp")["kernels"]
    wanted = "dram.bytes_read", "inst.executed", "pipe.tensor", "occupancy.achieved"
    whole = [
        k for k in kernels if all(k["metrics"].get(name, {}).get("value") is not None for name in wanted)
    ]
    assert sum(k["duration_ns"]["total"] for k in whole) > 0.95 * sum(
        k["duration_ns"]["total"] for k in kernels
    )


def test_a_range_around_backward_holds_the_autograd_threads_kernels(tmp_path):
    script = (
        "import torch; x = torch.ones(64, device='cuda', requires_grad=True); y = x.tanh().sum()\n"
        "with torch.cuda.nvtx.range('backward'): y.backward()"
    )
    done = lanescope("run", "--marker", "backward", "-o", tmp_path / "p.lsp", sys.executable, "-c", script)
    assert done.returncode == 0, done.stderr
    names = " ".join(kernel["name"] for kernel in report_json(tmp_path / "p.lsp")["kernels"])
    assert "tanh_backward" in names and "reduce_kernel" not in names


def test_triton_is_counted_and_a_pytorch_graph_is_timed(tmp_path):
    script = Path(__file__).parent / "programs" / "triton_and_graph.py"
    sectors = "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum"
    done = lanescope(
        "run", "--set", "basic", "--metrics", sectors, "-o", tmp_path / "p.lsp", sys.executable, script
    )
    assert done.stdout.startswith("[41.0]\n"), done.stderr
    (direct,) = report_json(tmp_path / "p.lsp", "-k", "add_one")["kernels"]
    assert (direct["launches"], direct["metrics"][sectors]["value"]) == (41, 1024 * 4 // 32)
    (in_graph,) = report_json(tmp_path / "p.lsp", "-k", "neg")["kernels"]
    assert in_graph["launches"] == 80 and in_graph["duration_ns"]["min"] > 0


def test_the_users_code_is_kept_after_that_of_libraries_no_longer_is(tmp_path):
    script = Path(__file__).parent / "programs" / "own_after_libraries.py"
    done = lanescope("--verbose", "run", "-o", tmp_path / "p.lsp", sys.executable, script)
    assert done.stdout.startswith("[1.0]\n") and "no more of theirs is kept" in done.stderr, done.stderr
    (own,) = report_json(tmp_path / "p.lsp", "-k", "add_one")["kernels"]
    assert own["metrics"]["global.bytes_moved"]["value"] == 2 * 1024 * 4
    assert "tl.store(places" in lanescope("source", tmp_path / "p.lsp", "-k", "add_one").stdout
