from unittest import mock

import pynvml
import pytest

from benchsite_collector import checkup
from benchsite_collector.sensors.watch import Watch, sensor_for, summed_up

GPU = "0000:03:00.0"
COUNT = "devices/system/cpu/cpu0/thermal_throttle/core_throttle_count"


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f"{text}\n")


def watched(sensor, meanwhile=lambda: None):
    watch = Watch(sensor)
    with watch():
        meanwhile()
    return {name: value for name, value in watch.figures.items() if name != "load"}, watch.throttles


@pytest.fixture
def without_nvml(monkeypatch):
    monkeypatch.setattr(pynvml, "nvmlInit", mock.Mock(side_effect=pynvml.NVMLError(12)))


def test_a_cpu_is_throttled_only_if_a_counter_rose_during_the_timing(tmp_path):
    heat = {"class/hwmon/hwmon0/name": "nvme", "class/hwmon/hwmon0/temp1_input": 90_000}
    heat |= {"class/hwmon/hwmon1/name": "k10temp", "class/hwmon/hwmon1/temp1_input": 61_500}
    write(tmp_path, heat | {COUNT: 7, "devices/system/cpu/cpu0/cpufreq/scaling_cur_freq": 3_200_000})
    sensor = sensor_for("cpu", tmp_path)
    assert watched(sensor) == ({"clock_mhz": 3200, "temperature_c": 61.5}, set())
    assert watched(sensor, lambda: write(tmp_path, {COUNT: 8}))[1] == {"temperature"}


@pytest.mark.usefixtures("without_nvml")
def test_a_gpu_is_read_through_sysfs_and_what_is_unreadable_is_left_out(tmp_path):
    files = {
        "tile0/gt0/freq0/act_freq": 2850,
        "tile0/gt0/freq0/throttle/status": 1,
        "gpu_busy_percent": "N/A",
    }
    write(tmp_path / "bus/pci/devices" / GPU, files)
    assert watched(sensor_for(GPU, tmp_path)) == ({"clock_mhz": 2850}, {"hardware"})
    assert watched(sensor_for("vendor-1234", tmp_path)) == ({}, set())


@pytest.mark.parametrize(
    ("reasons", "throttles"), [(0x1 | 0x2, set()), (0x4 | 0x40, {"power", "temperature"})]
)
def test_an_idle_nvidia_gpu_is_not_throttled_and_a_hot_one_is(monkeypatch, reasons, throttles):
    answers = {
        "Init": None,
        "DeviceGetHandleByPciBusId": "gpu",
        "DeviceGetClockInfo": 1980,
        "DeviceGetTemperature": 40,
    }
    for name, answer in (answers | {"DeviceGetCurrentClocksThrottleReasons": reasons}).items():
        monkeypatch.setattr(pynvml, f"nvml{name}", mock.Mock(return_value=answer))
    for name in ("PowerUsage", "UtilizationRates"):
        monkeypatch.setattr(pynvml, f"nvmlDeviceGet{name}", mock.Mock(side_effect=pynvml.NVMLError(3)))
    assert watched(sensor_for(GPU)) == (
        {"clock_mhz": 1980, "memory_clock_mhz": 1980, "temperature_c": 40},
        throttles,
    )


def test_a_run_keeps_the_range_of_each_reading():
    facts = summed_up([{"clock_mhz": 1980}, {}, {"clock_mhz": 1410}], {"power"})
    assert facts == {"throttled_by": "power", "clock_mhz_min": 1410, "clock_mhz_max": 1980}


@pytest.mark.parametrize(("governor", "level"), [("powersave", "warning"), ("performance", "ok")])
def test_the_doctor_knows_a_governor_that_varies_the_clock(tmp_path, governor, level):
    write(tmp_path, {"devices/system/cpu/cpu1/cpufreq/scaling_governor": governor})
    assert [finding.level for finding in checkup.governor(tmp_path)] == [level]


def test_the_doctor_sees_busy_and_stolen_cores(tmp_path):
    def ticks(text):
        write(tmp_path, {"stat": f"cpu {text}\ncpu0 0\ncpu1 0"})

    ticks("0 0 0 0 0 0 0 0")
    busy, stolen = checkup.neighbours(tmp_path / "stat", lambda _: ticks("40 0 10 40 0 0 0 10"))
    assert ("1.0 of 2 cores" in busy.text, "10%" in stolen.text) == (True, True)
