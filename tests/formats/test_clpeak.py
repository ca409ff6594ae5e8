import pytest

from benchsite.formats import FormatError
from tests.support.formats import conversion_of, results_of, runs_of, survives_mangling
from tests.support.suite_outputs import CLPEAK, CLPEAK_XML

VERSION_2 = """\
Backend: Vulkan
  Device 0: Fir 3
    Driver version   : 7.1
    VRAM             : 4096 MB

    Single-precision compute (GFLOPS)
      float    : 905.50  (was 900.00, +0.6%)
      float2   : [error] lost the device

    Image memory bandwidth (GBPS)
      [unsupported] no images

    Kernel launch latency (US)
      roundtrip : 31.25

"""
FORMAT_1 = """\
<?xml version="1.0" encoding="utf-8"?>
<clpeak os="Linux x64">
  <platform name="Elm OpenCL">
    <device name="Elm 5" driver_version="24.1" compute_units="24">
      <global_memory_bandwidth unit="gbps">
        <float>41.5012</float>
        <float4>44.2534</float4>
      </global_memory_bandwidth>
      <integer_compute_fast unit="gflops">
        <int>310.001</int>
      </integer_compute_fast>
      <transfer_bandwidth unit="gbps">
        <enqueuereadbuffer_nonblocking>6.5</enqueuereadbuffer_nonblocking>
        <enqueuemapbuffer>9.75</enqueuemapbuffer>
        <memcpy_from_mapped_ptr>5.25</memcpy_from_mapped_ptr>
      </transfer_bandwidth>
      <kernel_launch_latency unit="us">17.5</kernel_launch_latency>
    </device>
  </platform>
</clpeak>"""


def outline(text):
    return [(r.benchmark, r.metric, r.value or r.status, r.unit) for r in results_of(text)]


def series(text):
    (run,) = runs_of(text)
    return run.device, run.driver, [(r.identity, r.unit) for r in run.results if r.status != "skipped"]


def test_rows_are_named_by_their_section_and_properties_are_no_results():
    (run,) = runs_of(CLPEAK)
    assert (run.device.id, run.driver.name, run.driver.version) == ("Elm 5", "Elm OpenCL", "24.1")
    assert outline(CLPEAK) == [
        ("global_memory_bandwidth", "float", 41.5, "GB/s"),
        ("global_memory_bandwidth", "float4", 44.25, "GB/s"),
        ("half_precision_compute", "", "skipped", ""),
        ("integer_compute_fast", "int", 310, "GOP/s"),
        ("transfer_bandwidth", "enqueuereadbuffer_nonblocking", 6.5, "GB/s"),
        ("transfer_bandwidth", "enqueuemapbuffer", 9.75, "GB/s"),
        ("transfer_bandwidth", "memcpy_from_mapped_ptr", 5.25, "GB/s"),
        ("kernel_launch_latency", "", 17.5, "us"),
    ]


def test_version_2_has_statuses_and_a_latency_section():
    assert outline(VERSION_2) == [
        ("single_precision_compute", "float", 905.5, "GFLOP/s"),
        ("single_precision_compute", "float2", "failed", ""),
        ("image_memory_bandwidth", "", "skipped", ""),
        ("kernel_launch_latency", "roundtrip", 31.25, "us"),
    ]


def test_format_2_gives_statuses_reasons_and_the_version():
    assert [(r.status, r.message, r.version) for r in results_of(CLPEAK_XML)] == [
        ("ok", "", "2.0.3"),
        ("failed", "lost the device", "2.0.3"),
        ("skipped", "no matrix unit", "2.0.3"),
    ]


def test_text_and_xml_are_the_same_series():
    assert series(CLPEAK) == series(FORMAT_1)
    assert series(VERSION_2.partition("    Image")[0]) == series(CLPEAK_XML)


def test_a_log_with_both_keeps_the_more_exact_xml():
    (run,) = runs_of(CLPEAK + FORMAT_1)
    assert [result.value for result in run.results if result.metric == "float"] == [41.5012]


def test_devices_of_one_name_keep_their_order_and_a_rerun_counts_afresh():
    two_devices = CLPEAK + CLPEAK.partition("\n")[2]
    runs = runs_of(two_devices + CLPEAK.replace("41.50", "41.75"))
    assert [run.device.id for run in runs] == ["Elm 5", "Elm 5-2", "Elm 5"]


def test_one_device_under_two_backends_has_two_drivers():
    device = VERSION_2.partition("\n")[2].replace("\n ", "\n   ")
    opencl = "Backend: OpenCL\n" + 2 * f"  Platform 0: Elm OpenCL\n  {device}"
    assert [(run.device.id, run.driver.name) for run in runs_of(VERSION_2 + opencl)] == [
        ("Fir 3", "Vulkan"),
        ("Fir 3", "Elm OpenCL"),
        ("Fir 3-2", "Elm OpenCL"),
    ]


@pytest.mark.parametrize("value", ["inf", "1.#J", "0.00", "48000.00"])
@pytest.mark.parametrize("output", [CLPEAK, FORMAT_1])
def test_a_mapping_without_a_copy_is_suspect(output, value):
    suspects = [
        result.metric for result in results_of(output.replace("9.75", value)) if result.status == "suspect"
    ]
    assert suspects == ["enqueuemapbuffer"]


def test_an_opencl_error_fails_its_row_and_its_section():
    results = results_of(CLPEAK.replace("44.25", "clFinish (-5)\n      Tests skipped"))
    failures = [(result.metric, result.message) for result in results if result.status == "failed"]
    assert failures == [("float4", "clFinish (-5)"), ("", "clFinish (-5)")]


def test_an_error_before_a_title_does_not_fail_the_section_above():
    conversion = conversion_of(CLPEAK.replace("44.25", "44.25\nclCreateBuffer (-61)\n      Tests skipped"))
    assert conversion.runs[0].results == results_of(CLPEAK)
    assert conversion.warnings == ["line 11: a clpeak test failed before its title: clCreateBuffer (-61)"]


def test_tests_nested_in_one_that_failed_keep_their_names():
    nested = FORMAT_1.replace("</global_memory_bandwidth>", "")
    nested = nested.replace("</device>", "</global_memory_bandwidth></device>")
    assert results_of(nested) == results_of(FORMAT_1)


def test_another_programs_rows_are_not_taken():
    conversion = conversion_of(f"{VERSION_2}Peak of my kernel (GFLOPS)\n        tiled : 12.50\n")
    assert (len(conversion.runs[0].results), conversion.warnings) == (4, [])


@pytest.mark.parametrize(("output", "line"), [(CLPEAK, 9), (FORMAT_1, 7)])
def test_a_file_cut_in_a_number_keeps_the_rows_before_it(output, line):
    conversion = conversion_of(output[: output.index("44.25") + 2])
    assert [result.metric for result in conversion.runs[0].results] == ["float"]
    assert conversion.warnings[0].startswith(f"line {line}: ")


def test_a_device_without_results_is_named():
    with pytest.raises(FormatError, match="line 2: clpeak printed no results for 'Elm 5'"):
        results_of(CLPEAK.partition("    Global")[0])


def test_entities_are_not_expanded():
    declared = FORMAT_1.replace("<clpeak", '<!DOCTYPE clpeak [<!ENTITY name "Elm">]>\n<clpeak')
    with pytest.raises(FormatError, match="undefined entity"):
        results_of(declared.replace("Elm 5", "&name;"))


@pytest.mark.parametrize("sample", [CLPEAK + VERSION_2, FORMAT_1, CLPEAK_XML])
def test_survives_mangling(sample):
    survives_mangling(sample)
