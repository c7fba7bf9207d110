"""Bulk copies, cp.async, other kernels' write-back and the clock."""

from dataclasses import replace
from pathlib import Path

import pytest
from analysis.sections.test_sections import H100, figures_of, profile_of, sections_of
from view_profiles import recording

from lanescope.analysis.kernel.sections import Grid, MemoryChart
from lanescope.analysis.summary import Summary
from lanescope.model.metric import Origin
from lanescope.report.text.figures import chart_lines

LOADED, STORED = (f"l1tex__t_sectors_pipe_lsu_mem_global_op_{op}.sum" for op in ("ld", "st"))
BULK = {
    "lts__t_sectors_srcunit_tex_op_read.sum": 884e6 / 32,
    "lts__t_sectors_srcunit_tex_op_write.sum": 64e6 / 32,
    "l1tex__t_sectors_lookup_hit.sum": 0,
    "l1tex__t_sectors_lookup_miss.sum": 132,
    LOADED: 0,
    STORED: 132,
    "smsp__sass_average_data_bytes_per_sector_mem_global.pct": 12.5,
}


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    kernels = {}
    for name in "causes", "more_causes", "sgemm":
        profile = recording(name, tmp_path_factory.mktemp("recorded"))
        kernels |= {entry.name.partition("(")[0]: entry for entry in Summary(profile).kernels}
    return kernels


def memory_of(entry):
    return figures_of(next(section for section in entry.sections if section.key == "memory"))


def roofline_note(sections):
    return next(part.note for part in sections["roofline"].parts if isinstance(part, Grid))


def test_bulk_copies_are_estimated_from_what_l1_never_saw():
    section = sections_of(profile_of(BULK))["memory"]
    figures = figures_of(section)
    assert (figures["chart.tma_read"].value, figures["chart.tma_read"].origin) == (884e6, Origin.ESTIMATED)
    assert figures["chart.tma_written"].value == 64e6 - 132 * 32
    assert not figures.keys() & {"access.global.coalescing", "chart.loaded", "chart.l2.bytes_read"}
    text = "\n".join(chart_lines(next(part for part in section.parts if isinstance(part, MemoryChart))))
    assert "↑ ~884 MB by TMA" in text and "0 B read" not in text


def test_counted_bulk_copies_and_other_reads_add_up():
    counters = BULK | {"l1tex__m_xbar2l1tex_read_bytes_mem_global_op_tma_ld.sum": 600e6, LOADED: 284e6 / 32}
    figures = figures_of(sections_of(profile_of(counters))["memory"])
    assert (figures["chart.tma_read"].value, figures["chart.other_read"].value) == (600e6, 284e6)
    assert figures["chart.tma_read"].origin is not Origin.ESTIMATED
    assert figures["access.global.coalescing"].value == 12.5


def test_cublas_bulk_copies_are_those_of_its_tiles(tmp_path):
    """A product of 4096² BF16 matrices, in tiles of 256 × 128, under `--set full` on an H200."""
    profile = recording("bulk_copies_h200", tmp_path, Path(__file__).parent)
    figures = memory_of(Summary(profile, "nvjet").kernels[0])
    tiles = 4096**2 / (256 * 128)
    assert figures["chart.tma_read"].value == pytest.approx(tiles * (256 + 128) * 4096 * 2, rel=1e-3)
    assert figures["chart.tma_written"].value == pytest.approx(4096**2 * 2, rel=1e-3)
    assert not figures.keys() & {"access.global.coalescing", "chart.loaded"}


def test_a_chip_without_bulk_copies_is_not_given_any():
    figures = figures_of(sections_of(profile_of(BULK, replace(H100, arch="GA100")))["memory"])
    assert figures["chart.l2.bytes_read"].value == 884e6 and "chart.tma_read" not in figures


def test_recorded_kernels_show_only_the_copies_that_they_make(recorded):
    paths = {
        name: [key for key in memory_of(entry) if "tma" in key or "copies" in key]
        for name, entry in recorded.items()
    }
    assert [(("cutlass" in name), keys) for name, keys in paths.items() if keys] == [(True, ["chart.copies"])]


def test_a_kernel_that_only_reads_is_not_charged_with_earlier_writes(recorded):
    entry = recorded["norm_by_shuffles"]
    others = memory_of(entry)["chart.dram.bytes_written_by_others"]
    assert others.value == pytest.approx(entry["dram.bytes_written"] - entry["l2.bytes_written"])
    assert others.value > 17e6 and others.origin is Origin.ESTIMATED
    assert "moving 135 MB. That leaves out 17.9 MB" in entry.finding("at-roofline").evidence


def test_a_kernels_own_writes_stay_its_own(recorded):
    assert recorded["write_ramp"]["dram.bytes_written_by_others"] == 0
    assert "chart.dram.bytes_written_by_others" not in memory_of(recorded["stream_triad"])


def test_no_gain_is_promised_from_the_time_that_earlier_writes_take(recorded):
    assert recorded["find_16_rows_ahead"].findings == ()


@pytest.mark.parametrize(
    "atomics",
    [
        {"lts__t_sectors_op_atom.sum": 0, "lts__t_sectors_op_red.sum": 1e5},
        {
            "lts__d_atomic_input_cycles_active.avg.pct_of_peak_sustained_elapsed": 5,
            "sm__cycles_elapsed.max": 2e4,
        },
    ],
)
def test_what_atomics_changed_is_its_own(atomics):
    written = {"dram__bytes_write.sum": 32e5, "lts__t_sectors_srcunit_tex_op_write.sum": 0}
    assert Summary(profile_of(written | atomics)).kernels[0]["dram.bytes_written_by_others"] == 0
    assert "dram.bytes_written_by_others" not in Summary(profile_of(written)).kernels[0]


@pytest.mark.parametrize(
    ("microseconds", "megahertz", "words"),
    [
        (
            50,
            1485,
            "It ran at about 1,480 MHz, and the highest clock is 1,980 MHz. FP32 is at about 80.0% of",
        ),
        (50, 2000, "It ran at about 1,980 MHz, and the highest clock is 1,980 MHz."),
        (5, 1485, ""),
        (50, 3000, ""),
    ],
)
def test_the_clock_is_stated_where_the_cycles_can_tell_it(microseconds, megahertz, words):
    flops = 0.6 * 132 * 256 * 1980 * microseconds
    profile = profile_of({"sm__cycles_elapsed.max": microseconds * megahertz, "flop_count_sp": flops})
    profile.launches.duration_ns[:] = 1000 * microseconds
    note = roofline_note(sections_of(profile))
    assert words in note and ("It ran at" in note) == bool(words)
