"""AMD's driver tells no PCI domain, so cards are found in the files of Linux."""

from types import SimpleNamespace

import pytest

from benchsite_collector.backends.opencl import amd, devices
from benchsite_collector.sensors.watch import sensor_for

FOUR = [f"000{domain}:c1:00.0" for domain in range(4)]


def write(file, text):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)


@pytest.fixture(autouse=True)
def root(tmp_path, monkeypatch):
    monkeypatch.setattr(amd, "ROOT", tmp_path)
    for variable in ("ROCR_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL"):
        monkeypatch.delenv(variable, raising=False)
    return tmp_path


@pytest.fixture
def four_cards(root):
    """After eight nodes of CPUs, so that the nodes' numbers do not sort as text."""
    nodes = root / "sys/class/kfd/kfd/topology/nodes"
    for number in range(8):
        write(nodes / f"{number}/properties", "cpu_cores_count 24\nsimd_count 0\nlocation_id 0\ndomain 0\n")
    for domain in range(4):
        facts = f"simd_count 912\nlocation_id {0xC100}\ndomain {domain}\ndrm_render_minor {128 + domain}\n"
        write(nodes / f"{8 + domain}/properties", f"{facts}unique_id {0xA0 + domain << 56}\n")
        write(root / f"dev/dri/renderD{128 + domain}", "")


def card(name="gfx942"):
    return SimpleNamespace(
        name=name,
        type=4,
        vendor="AMD",
        vendor_id=0x1002,
        version="OpenCL 2.0",
        driver_version="3635.0",
        platform=SimpleNamespace(name="AMD Accelerated Parallel Processing"),
        max_compute_units=228,
        global_mem_size=2**37,
        extensions="cl_amd_device_attribute_query",
        topology_amd=SimpleNamespace(bus=0xC1 - 256, device=0, function=0),
    )


@pytest.fixture
def ids(monkeypatch):
    def discover(count, **variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        platform = SimpleNamespace(get_devices=lambda: [card() for _ in range(count)])
        monkeypatch.setattr(devices.cl, "get_platforms", lambda: [platform])
        return [device.id for _, device, _ in devices.discover()]

    return discover


def test_cards_that_differ_only_in_their_domain_each_have_their_own_id(four_cards, ids):
    assert ids(4) == FOUR


def test_each_card_is_read_by_its_own_sensors(four_cards, ids, root):
    for number, address in enumerate(FOUR):
        write(root / f"sys/bus/pci/devices/{address}/hwmon/hwmon0/temp1_input", f"5{number}000")
    readings = [sensor_for(name, root / "sys").read() for name in ids(4)]
    assert [reading.figures["temperature_c"] for reading in readings] == [50, 51, 52, 53]


@pytest.mark.parametrize(
    ("variables", "domains"),
    [
        ({"ROCR_VISIBLE_DEVICES": "2"}, [2]),
        ({"ROCR_VISIBLE_DEVICES": "3, 0"}, [3, 0]),
        ({"ROCR_VISIBLE_DEVICES": "GPU-A100000000000000"}, [1]),
        ({"ROCR_VISIBLE_DEVICES": "1,9,2"}, [1]),
        ({"GPU_DEVICE_ORDINAL": "3"}, [3]),
        ({"ROCR_VISIBLE_DEVICES": "2,3", "GPU_DEVICE_ORDINAL": "1"}, [3]),
    ],
)
def test_a_card_keeps_its_id_when_a_job_is_shown_only_some(four_cards, ids, variables, domains):
    assert ids(len(domains), **variables) == [FOUR[domain] for domain in domains]


def test_a_card_keeps_its_id_in_a_container_that_has_no_other(four_cards, ids, root):
    for minor in (128, 129, 131):
        (root / f"dev/dri/renderD{minor}").unlink()
    assert ids(1, ROCR_VISIBLE_DEVICES="0") == [FOUR[2]]


def test_without_rocm_the_pci_devices_tell(ids, root):
    for address, vendor in (("0000:c1:00.0", "0x8086"), ("0005:c1:00.0", "0x1002")):
        write(root / f"sys/bus/pci/devices/{address}/vendor", f"{vendor}\n")
        write(root / f"sys/bus/pci/devices/{address}/class", "0x030000\n")
    assert ids(1) == ["0005:c1:00.0"]


def test_a_card_that_linux_does_not_show_keeps_its_id(ids):
    assert ids(1) == ["0000:c1:00.0"]


def test_a_card_that_could_be_any_of_four_is_not_taken_for_the_first(four_cards, ids):
    assert ids(1) == ["vendor-1002"]


@pytest.mark.parametrize(
    ("name", "components"),
    [
        ("llvmpipe (LLVM 15.0.6, 256 bits)", {"llvm": "15.0.6"}),
        ("AMD Radeon RX 6600 (navi23, LLVM 17.0.6, DRM 3.57, 6.8.0-31)", {"llvm": "17.0.6", "drm": "3.57"}),
        ("gfx942", {}),
    ],
)
def test_the_versions_in_mesas_device_names_are_recorded_as_components(name, components):
    assert devices.components(card(name)) == components
