"""Which collectors wait for each other."""

from types import SimpleNamespace

import pytest

from benchsite_collector import device_lock


class WouldWaitError(Exception):
    pass


def refuse_to_wait(note):
    raise WouldWaitError(note)


IMPATIENT = SimpleNamespace(note=refuse_to_wait)


@pytest.fixture(autouse=True)
def locks(tmp_path, monkeypatch):
    monkeypatch.setenv("BENCHSITE_LOCK_DIR", str(tmp_path))


def waits(first, second):
    try:
        with device_lock.held(first, IMPATIENT), device_lock.held(second, IMPATIENT):
            return False
    except WouldWaitError:
        return True


def test_cards_in_two_pci_domains_are_measured_side_by_side():
    assert not waits("0000:c1:00.0", "0001:c1:00.0")
    assert waits("0001:c1:00.0", "0001:c1:00.0")


def test_a_gpu_without_an_address_is_never_measured_beside_another():
    assert waits("vendor-1002", "0000:c1:00.0")
    assert waits("0000:c1:00.0", "vendor-1002")
