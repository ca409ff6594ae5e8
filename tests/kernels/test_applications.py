"""Each application passes in both layouts, fails when a kernel is subtly wrong, and has no races."""

import pytest

from benchsite_kernels.applications import shallow_water as shallow_water_module
from benchsite_kernels.applications.hash_chain import hash_chain
from benchsite_kernels.applications.hashtable import hashtable
from benchsite_kernels.applications.particle_transport import particle_transport
from benchsite_kernels.applications.scale_space import scale_space
from benchsite_kernels.applications.shallow_water import shallow_water
from benchsite_kernels.applications.sobel import sobel
from tests.support.kernels import as_on_a_gpu, assert_measured, assert_sabotage_fails, oclgrind_findings
from tests.support.opencl import run_briefly

# The sizes end in the middle of a work-group.
SMALL = {
    "Hashtable": (hashtable, {"keys": 3001, "slots": 4096}),
    "Sobel": (sobel, {"width": 528, "height": 37}),
    "ShallowWater": (shallow_water, {"size": 176, "steps": 7}),
    "ParticleTransport": (particle_transport, {"particles": 3001, "mesh": 8, "segments": 48}),
    "HashChain": (hash_chain, {"chains": 144, "length": 3}),
    "ScaleSpace": (scale_space, {"size": 192, "octaves": 2}),
}
TINY = [
    (hashtable, {"keys": 50, "slots": 64}),
    (sobel, {"width": 48, "height": 11}),
    (shallow_water, {"size": 32, "steps": 3}),
    (particle_transport, {"particles": 150, "mesh": 2, "segments": 6}),
    (hash_chain, {"chains": 16, "length": 2}),
    (scale_space, {"size": 64, "octaves": 2}),
]
SABOTAGE = {
    "Hashtable insert": ("owner == EMPTY || owner == key", "owner == EMPTY || (uchar)owner == (uchar)key"),
    "Hashtable look-up": (
        "entry.x != key && entry.x != EMPTY",
        "entry.x != key && entry.x != EMPTY && slot % 64",
    ),
    "Hashtable delete": (
        "table[2 * slot + 1] = ABSENT",
        "table[2 * slot + 1] = ABSENT, table[2 * slot] = i % 8 ? key : EMPTY",
    ),
    "Sobel rounding": ("+ 0.5f", "+ 0.49f"),
    "ShallowWater wall": ("x > 0 ? inflow : 0", "inflow"),
    "ParticleTransport absorption": ("< medium.y", "<= medium.y"),
    "ParticleTransport tally": ("if (absorbed) atomic_inc", "if (absorbed && segments > 1) atomic_inc"),
    "HashChain length": ("link < length", "link < length - (chain == count - 1)"),
    "ScaleSpace pyramid": ("+ 32768", "+ 32000"),
    "ScaleSpace keypoints": ("MIN3(low_above, low_level, low_below)", "min(low_level, low_below)"),
    "ScaleSpace descriptors": ("* 255 / max(peak, 1u)", "* 255 / (peak + 64)"),
    "ScaleSpace matching": ("block < blocks;", "block < 5;"),
}


@pytest.mark.parametrize("fault", SABOTAGE)
def test_an_application_passes_until_it_is_made_wrong(fault, tmp_path):
    assert_sabotage_fails(*SMALL[fault.split()[0]], *SABOTAGE[fault], tmp_path)


@pytest.mark.parametrize("name", SMALL)
@pytest.mark.sampled
def test_the_gpu_layout_passes(name):
    declaration, params = SMALL[name]
    with as_on_a_gpu():
        assert_measured(run_briefly(declaration, **params))


def test_a_large_sea_is_checked_in_windows(monkeypatch, tmp_path):
    monkeypatch.setattr(shallow_water_module, "CHECKED_UPDATES", 0)
    assert_sabotage_fails(*SMALL["ShallowWater"], *SABOTAGE["ShallowWater wall"], tmp_path)


@pytest.mark.extended
def test_oclgrind_finds_no_races_or_bad_accesses(tmp_path):
    assert oclgrind_findings(TINY, tmp_path) == ""


@pytest.mark.parametrize(
    ("name", "override", "reason"),
    [
        ("Hashtable", {"keys": 4096}, "keys must be a whole number from 1 to 4,095"),
        ("Hashtable", {"slots": 5000}, "slots must be a power of two"),
        ("Sobel", {"width": 100}, "width must be a multiple of 16"),
        ("ShallowWater", {"steps": 0}, "steps must be a whole number from 1"),
        ("ParticleTransport", {"mesh": 256}, "mesh must be a power of two up to 128"),
        ("HashChain", {"length": 1.5}, "length must be a whole number"),
        ("ScaleSpace", {"octaves": 3}, "size must be a multiple of 128"),
    ],
)
def test_a_size_that_cannot_work_is_skipped_with_the_reason(name, override, reason):
    declaration, params = SMALL[name]
    [result] = run_briefly(declaration, **params | override)
    assert result.status == "skipped"
    assert result.message.startswith(reason)
