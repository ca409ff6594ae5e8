"""Finding drivers, and describing the machine and its devices."""

from types import SimpleNamespace

import pytest

from benchsite_collector import host
from benchsite_collector.backends.opencl import devices, icd


@pytest.fixture
def vendors(tmp_path):
    (tmp_path / "vendors").mkdir()
    for name, text in {
        "a.icd": "liba.so.1\r\n",
        "b.icd": "liba.so.1",
        "c.icd": "",
        "d.txt": "libd.so",
    }.items():
        (tmp_path / "vendors" / name).write_text(text)
    return tmp_path / "vendors"


@pytest.mark.parametrize(
    ("environ", "expected"),
    [
        ({"OCL_ICD_VENDORS": "vendors"}, ["liba.so.1"]),
        ({"OCL_ICD_VENDORS": "vendors/a.icd"}, ["liba.so.1"]),
        ({"OCL_ICD_VENDORS": "a.icd", "OPENCL_VENDOR_PATH": "vendors"}, ["liba.so.1"]),
        ({"OCL_ICD_VENDORS": "libother.so"}, ["libother.so"]),
        ({"OCL_ICD_VENDORS": "absent.icd"}, []),
        ({"OCL_ICD_VENDORS": "vendors", "OCL_ICD_FILENAMES": "libn.so:liba.so.1"}, ["libn.so", "liba.so.1"]),
    ],
)
def test_drivers_are_found_as_the_loader_finds_them(vendors, environ, expected):
    assert icd.libraries(environ, vendors.parent) == expected


def test_a_link_to_a_driver_is_the_same_driver(tmp_path):
    (tmp_path / "link.so").symlink_to(tmp_path / "real.so")
    environ = {"OCL_ICD_FILENAMES": "./real.so", "OCL_ICD_VENDORS": str(tmp_path / "link.so")}
    assert icd.libraries(environ, tmp_path) == [str(tmp_path / "real.so")]


def test_a_worker_is_shown_one_driver(vendors, tmp_path):
    everything = {"OCL_ICD_VENDORS": str(vendors), "OCL_ICD_FILENAMES": "libn.so:libm.so"}
    assert icd.libraries(icd.only("libn.so", everything, tmp_path), tmp_path) == ["libn.so"]


@pytest.mark.parametrize(
    ("answers", "address"),
    [
        (
            {"extensions": "cl_nv_device_attribute_query", "pci_domain_id_nv": 1}
            | {"pci_bus_id_nv": 0x3B, "pci_slot_id_nv": 2 * 8 + 1},
            "0001:3b:02.1",
        ),
        (
            {"extensions": "cl_amd_device_attribute_query"}
            | {"topology_amd": SimpleNamespace(bus=-61, device=0, function=0)},
            "0000:c3:00.0",
        ),
        ({"extensions": "cl_khr_fp64"}, None),
    ],
)
def test_vendors_own_queries_give_the_pci_address(answers, address):
    assert devices.pci_address(SimpleNamespace(**answers)) == address


@pytest.mark.parametrize(
    ("cpuinfo", "ending"),
    [
        ("model\t: 17\nmodel name\t: AMD  EPYC 9654 \ncpu MHz\t: 2400\n", "AMD EPYC 9654"),
        ("CPU implementer\t: 0x41\nCPU part\t: 0xd4f\n", " 0x41 0xd4f"),
    ],
)
def test_the_cpu_is_named_by_the_operating_system(tmp_path, cpuinfo, ending):
    (tmp_path / "cpuinfo").write_text(cpuinfo)
    assert host.cpu_model(tmp_path / "cpuinfo").endswith(ending)
    assert host.cpu_model(tmp_path / "absent")


def test_the_variables_of_vulkan_hip_and_mesa_are_recorded_but_not_their_folders():
    environ = dict.fromkeys(
        ["RADV_PERFTEST", "INTEL_DEBUG", "VK_INSTANCE_LAYERS", "HIP_PATH", "INTEL_HOME"], "1"
    )
    assert host.driver_variables(environ) == "INTEL_DEBUG=1 RADV_PERFTEST=1 VK_INSTANCE_LAYERS=1"


def test_driver_variables_leave_out_secrets_and_accidents():
    environ = {
        "POCL_AFFINITY": "1",
        "NEOReadDebugKeys": "1",
        "MINE": "x",
        "HOME": "/home/me",
        "POCL_CACHE_DIR": "/tmp/job-17",
        "CUDA_VISIBLE_DEVICES": "3",
        "GPU_FARM_TOKEN": "hunter2",
        "AMD_LICENSE_KEY": "hunter2",
        "CL_SERVER": "https://me:hunter2@example.com",
        "MY_PASSWORD": "hunter2",
    }
    assert (
        host.driver_variables(environ, {"MINE", "MY_PASSWORD"}) == "MINE=x NEOReadDebugKeys=1 POCL_AFFINITY=1"
    )


def test_setting_a_variable_changes_a_fact_that_was_already_known():
    before, after = host.environment({}), host.environment({"POCL_AFFINITY": "1"})
    assert before.keys() == after.keys()
    assert [name for name in before if before[name] != after[name]] == ["driver_variables"]
