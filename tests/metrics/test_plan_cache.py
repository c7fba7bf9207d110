import pytest

from lanescope.metrics.nvidia import passes
from lanescope.metrics.nvidia.chip import open_chip
from lanescope.metrics.nvidia.plan_cache import remembered


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_a_remembered_plan_equals_a_new_one(monkeypatch):
    monkeypatch.setattr(passes, "_QUICKLY_PLANNED", 0)
    asked = open_chip("GH100"), ["lts__t_sectors_lookup_hit.sum", "lts__t_sectors_lookup_miss.sum"]
    first = passes.plan_passes(*asked)
    monkeypatch.delattr(passes, "_pack")
    assert passes.plan_passes(*asked) == first


def test_an_answer_is_made_again_for_a_new_question_a_changed_maker_or_a_damaged_file(cache, tmp_path):
    maker = tmp_path / "library"
    maker.write_text("1")
    assert [remembered(q, [maker], lambda n=n: n) for n, q in enumerate("aab")] == [0, 0, 2]
    maker.write_text("12")
    assert remembered("a", [maker], lambda: 3) == 3
    for path in cache.rglob("*.gz"):
        path.write_bytes(path.read_bytes()[:-3])
    assert remembered("a", [maker], lambda: 4) == 4


def test_a_cache_that_cannot_be_written_is_done_without(cache):
    cache.write_text("a file, not a folder")
    assert remembered("a", [], lambda: 1) == 1
