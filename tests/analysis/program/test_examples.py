"""The diagnosis of examples/programs as recorded on an H100, and of other people's traces."""

import importlib.util
import io
import re
import sys
from pathlib import Path

import pytest
from view_profiles import recording

from lanescope.analysis.summary import Summary
from lanescope.api.loading import load
from lanescope.report.text import write_text
from lanescope.views.program import program_view

ROOT = Path(__file__).parents[3]
LEAST_SHARES = {
    "json": {"cause first": 0.8, "gain within 1.5×": 0.75, "well-tuned, no finding": 1},
    "lsp": {"cause first": 0.9, "line": 0.8, "gain within 1.5×": 0.75, "well-tuned, no finding": 1},
}


@pytest.fixture(scope="module")
def programs():
    spec = importlib.util.spec_from_file_location("programs", ROOT / "benchmarks/programs.py")
    module = sys.modules["programs"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@pytest.fixture(scope="module")
def recordings(programs, unpack):
    return unpack(programs.RECORDINGS)


@pytest.fixture(scope="module")
def scores(programs, recordings):
    return {ending: found for ending in programs.SOURCES if (found := programs.scores(recordings, ending))}


def test_the_scores_meet_their_targets(programs, scores):
    assert (
        len(scores["json"])
        == len(scores["lsp"])
        == len((programs.EXAMPLES / "manifest.csv").read_text().splitlines()) - 1
    )
    for ending, found in scores.items():
        totals = programs.totals(found)
        for check, share in LEAST_SHARES[ending].items():
            assert totals[check][0] >= share * totals[check][1], (ending, check)


def test_the_manual_publishes_the_present_scores(programs, scores):
    manual = (ROOT / "docs/program.md").read_text(encoding="utf-8")
    for table in programs.summary(scores), *map(programs.table, scores.values()):
        assert table in manual, "Paste the output of benchmarks/programs.py."


def view_of(path):
    return program_view(Summary(load(path)))


@pytest.mark.parametrize(("page", "count"), [("docs/program-tutorial.md", 3), ("README.md", 1)])
def test_the_manual_shows_what_the_report_prints(recordings, page, count):
    out = io.StringIO()
    write_text(Summary(load(recordings / "transformer_step.slow.lsp")), out)
    blocks = re.findall("```text\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)
    assert len(blocks) == count
    assert [
        block for block in blocks if " ".join(block.split()) not in " ".join(out.getvalue().split())
    ] == []


def test_steps_that_may_be_layers_are_said_to_be(recordings):
    """Both are of one program. The first has operators for less than one step."""
    assert "like layers" in " ".join(view_of(recordings / "like_layers.lsp").notes)
    assert view_of(recordings / "norm_by_hand.slow.lsp").notes == []


def on_an_h200(name, folder):
    return program_view(Summary(recording(f"{name}_h200", folder, Path(__file__).parent)))


def test_a_slow_host_does_not_hide_chains_of_long_kernels(tmp_path):
    """The tutorial's transformer, on a host that takes as long as the GPU. A plain step took 27.5 ms."""
    view = on_an_h200("slow_host", tmp_path)
    assert [fix.cause for fix in view.fixes][:2] == ["launch-bound", "unfused-ops"]
    assert view.step_ns == pytest.approx(27.5e6, rel=0.05)


@pytest.mark.parametrize(
    ("name", "plain_ns", "causes"),
    [("graph_decoder", 1.774e6, []), ("graph_and_host_work", 1.633e6, ["host-work"])],
)
def test_tracing_a_graph_is_not_blamed_on_the_program(tmp_path, name, plain_ns, causes):
    """Each waits for its graph of about 250 kernels. The second then works for a millisecond."""
    view = on_an_h200(name, tmp_path)
    assert [fix.cause for fix in view.fixes][:1] == causes
    assert view.step_ns == pytest.approx(plain_ns, rel=0.06) and view.json()["tracing_ns"] > 0.15 * plain_ns


def test_a_short_loop_that_the_host_runs_ahead_of_has_its_line(tmp_path):
    first = on_an_h200("short_loop", tmp_path).fixes[0]
    assert (first.cause, first.place) == ("wide-precision", "fp32_products.py:18")


@pytest.mark.corpus
def test_the_budget_of_a_training_job_with_collectives(corpus):
    (gpu,) = view_of(corpus / "torch/nvidia_nccl_training.json.gz").json()["gpus"]
    microseconds = [gpu[f"{part}_ns"] / 1000 for part in ("span", "compute", "communication", "idle")]
    assert microseconds == pytest.approx([660_551, 115_656, 39_559, 503_051], abs=1)


@pytest.mark.corpus
def test_a_loader_without_workers_comes_first(corpus):
    first = view_of(corpus / "torch/resnet50_no_loader_workers.json.gz").fixes[0]
    assert (first.cause, first.place) == ("input-wait", "resnet50_profiler_api.py:42")
    assert "num_workers" in first.code


@pytest.mark.corpus
def test_a_graph_is_not_told_to_become_one(corpus):
    view = view_of(corpus / "torch/mi300_serving_graph.json.gz")
    write_text(Summary(load(corpus / "torch/mi300_serving_graph.json.gz")), text := io.StringIO())
    assert "Fix:" in text.getvalue() and not re.search(r"(?i)\bgraph\b", text.getvalue())
    assert view.idle[0].key == "between-kernels" and "work queued" in view.notes[0]


@pytest.mark.corpus
def test_the_layers_of_one_pass_are_no_steps(corpus):
    view = view_of(corpus / "torch/b200_eager.json.gz")
    assert (view.steps, view.fixes[0].cause) == (0, "launch-bound")
