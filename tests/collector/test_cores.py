"""Which cores a host-timed case is pinned to, on machines that are described by their files."""

import os
import threading

import pytest

from benchsite_collector import cores


@pytest.fixture
def two_sockets(tmp_path, monkeypatch):
    """Each socket has 8 cores of two threads. One GPU is on the first, and two are on the second."""
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(32)))
    files = {
        f"devices/system/cpu/cpu{n}/topology/thread_siblings_list": f"{n % 16},{n % 16 + 16}"
        for n in range(32)
    }
    for address, local in (
        ("0000:17:00.0", "0-7,16-23"),
        ("0000:97:00.0", "8-15,24-31"),
        ("0000:98:00.0", "8-15,24-31"),
    ):
        files |= {
            f"bus/pci/devices/{address}/local_cpulist": local,
            f"bus/pci/devices/{address}/class": "0x030200",
        }
    write(tmp_path, files)
    return tmp_path


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f"{text}\n")


def test_each_gpu_gets_two_whole_cores_of_its_own_node(two_sockets):
    chosen = [cores.near(f"0000:{bus}:00.0", two_sockets) for bus in (17, 97, 98)]
    assert chosen == [{6, 7}, {14, 15}, {12, 13}]


def test_efficiency_cores_are_passed_over(two_sockets):
    clocks = {n: 3_800_000 if n % 16 > 3 else 5_000_000 for n in range(32)}
    write(
        two_sockets, {f"devices/system/cpu/cpu{n}/cpufreq/cpuinfo_max_freq": one for n, one in clocks.items()}
    )
    assert cores.near("0000:17:00.0", two_sockets) == {2, 3}


def test_only_allowed_cores_are_used_even_on_another_node(two_sockets, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {9})
    assert cores.near("0000:17:00.0", two_sockets) == {9}


def test_a_cpu_keeps_all_its_cores(two_sockets):
    assert cores.near("cpu", two_sockets) == set()


def test_pinning_holds_every_thread_and_lets_them_go_again():
    allowed, done = os.sched_getaffinity(0), threading.Event()
    (other := threading.Thread(target=done.wait)).start()
    try:
        with cores.pinned({min(allowed)}):
            assert os.sched_getaffinity(0) == os.sched_getaffinity(other.native_id) == {min(allowed)}
        assert os.sched_getaffinity(0) == os.sched_getaffinity(other.native_id) == allowed
    finally:
        done.set()
