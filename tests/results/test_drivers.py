"""Drivers that change their name, and devices whose name holds the driver's versions."""

import pytest
from click.testing import CliRunner

from benchsite.cli import main
from benchsite.results import setups
from benchsite.results.models import Run
from tests.support.documents import history, run, step


def on(driver, number, version="1"):
    return run(number, {"launch": number}, driver={"name": driver, "version": version})


def renamed_at_18(old, new):
    def driver(n):
        return {"driver": {"name": old, "version": "22.1"} if n < 18 else {"name": new, "version": "23.2"}}

    return history(24, step(18, 15), setup=driver)


def merge(lab, old, new, **more):
    return lab.call("POST", "drivers/merge/", {"old": old, "new": new, **more})


def drivers(lab):
    return sorted(series["driver"] for series in lab.all("series/"))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Intel(R) OpenCL HD Graphics", "Intel(R) OpenCL Graphics"),
        ("Intel(R) CPU Runtime for OpenCL(TM) Applications", "Intel(R) OpenCL"),
        ("Acme OpenCL Platform", "ACME OpenCL"),
    ],
)
def test_a_step_at_an_upgrade_that_renames_the_platform_is_found(lab, old, new):
    lab.upload(renamed_at_18(old, new))
    assert drivers(lab) == [new]
    assert "driver" in lab.only_alert()["suspects"]


@pytest.mark.parametrize(
    "names",
    [
        ("Intel(R) OpenCL Graphics", "Intel(R) OpenCL"),
        ("Intel(R) OpenCL Graphics", "rusticl"),
        ("Intel(R) Level-Zero", "Intel(R) Level-Zero V2"),
        ("acme driver", "acme runtime"),
        ("acme cl 6.0", "acme cl 7.1"),
    ],
)
def test_two_drivers_of_one_device_stay_apart(lab, names):
    lab.store(on(name, n, version=name) for n, name in enumerate(names))
    assert drivers(lab) == sorted(names)


def test_a_testbed_has_the_driver_name_of_its_newest_run(lab):
    lab.store([on("Acme CL Graphics", 5), on("Acme CL HD Graphics", 1)])
    assert drivers(lab) == ["Acme CL Graphics"]
    lab.store([on("Acme CL HD Graphics", 6)])
    assert drivers(lab) == ["Acme CL HD Graphics"]


def test_merging_drivers_by_hand_finds_the_step_between_them(lab):
    lab.upload(renamed_at_18("Clover", "rusticl"))
    assert merge(lab, "Clover", "rusticl", dry_run=True).json()["series"]["joined"] == 1
    assert drivers(lab) == ["Clover", "rusticl"]
    assert merge(lab, "Clover", "rusticl").status_code == 200
    lab.settle()
    assert drivers(lab) == ["rusticl"]
    assert lab.only_alert()["state"] == "open"


def test_a_machine_that_upgrades_after_the_merge_continues_its_series(lab):
    lab.store([on("one", 1)])
    merge(lab, "one", "two")
    lab.store([on("two", 2)])
    merge(lab, "two", "three")
    lab.store([on("three", 3), on("one", 0)])
    assert drivers(lab) == ["three"]
    assert {alias["new"] for alias in lab.all("drivers/aliases/")} == {"three"}


def test_removing_a_drivers_alias_frees_the_name(lab):
    lab.store([on("one", 1)])
    merge(lab, "one", "two")
    lab.ok("DELETE", f"drivers/aliases/{lab.all('drivers/aliases/')[0]['id']}/")
    lab.store([on("two", 2)])
    assert drivers(lab) == ["one", "two"]


def test_drivers_that_ran_side_by_side_are_merged_only_by_force(lab):
    lab.store([on("one", 1), on("two", 2), on("one", 3)])
    assert "side by side" in merge(lab, "one", "two").json()["error"]
    assert drivers(lab) == ["one", "two"]
    assert merge(lab, "one", "two", force=True).json()["warnings"]
    assert drivers(lab) == ["two"]


@pytest.mark.parametrize("new", ["absent", "one"])
def test_a_merge_of_an_unknown_driver_is_refused(lab, new):
    lab.store([on("one", 1)])
    assert merge(lab, "absent", new).status_code == 400


def test_the_command_merges_drivers(lab, monkeypatch):
    monkeypatch.setattr("benchsite.cli.merge.ready_site", lambda: None)
    lab.store([on("one", 1), on("two", 2)])
    assert "Merged one into two." in CliRunner().invoke(main, ["merge", "driver", "lab", "one", "two"]).output
    assert drivers(lab) == ["two"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (
            "AMD Radeon RX 6600 (navi23, LLVM 14.0.6, DRM 3.47, 5.19.0-2-amd64)",
            "AMD Radeon RX 6600 (radeonsi, navi23, LLVM 17.0.6, DRM 3.57, 6.8.0-31-generic)",
        ),
        (
            "AMD Radeon (TM) Pro (POLARIS10 / DRM 3.23.0 / 4.15.0, LLVM 6.0.0)",
            "AMD Radeon (TM) Pro (radeonsi, polaris10, ACO, DRM 3.59, 6.12.9+bpo)",
        ),
        ("llvmpipe (LLVM 14.0.0, 256 bits)", "llvmpipe (LLVM 19.1.7, 256 bits)"),
    ],
)
def test_an_upgrade_of_mesa_is_no_card_swap(lab, old, new):
    lab.upload(history(24, step(18), setup=lambda n: {"model": old if n < 18 else new}))
    assert "machine" not in lab.only_alert()["suspects"]
    assert any(suspect.startswith("component:") for suspect in lab.only_alert()["suspects"])
    assert setups.same_hardware(Run.objects.earliest("id").setup, Run.objects.latest("id").setup)


def test_another_chip_under_one_mesa_name_is_a_card_swap(lab):
    name = "AMD Radeon Graphics ({}, LLVM 17.0.6, DRM 3.57, 6.8.0)"
    lab.store(run(n, {"launch": 1}, model=name.format(chip)) for n, chip in enumerate(["renoir", "gfx1103"]))
    assert [one.fact for one in setups.differences(*Run.objects.all())] == ["card model"]
