"""Made-up output that release 0.1.0 named differently."""

BABELSTREAM_6 = """\
BabelStream
Version: 6.0
Implementation: CUDA
Precision: double
Array size: 268.4 MB
CUDA Driver: 13000
CUDA Device 0: "Rowan 80GB" 96 SMs(9,0) Memory: 1500 MHz x 4096-bit = 1536 GB/s PEAK, ECC is ON
Memory Allocation: DEFAULT
Function    MB/s        Min (sec)   Max         Average
Copy        1400000.250 0.00038     0.00040     0.00039
Triad       1450000.750 0.00055     0.00057     0.00056
"""

CLPEAK_BACKENDS = """\
=== OpenCL backend ===

Platform: Elm OpenCL
  Device: Elm 5
    Driver version  : 24.1 (Linux x64)
    Compute units   : 24

    Single-precision compute (GFLOPS)
      float   : 410.50

=== Vulkan backend ===

Vulkan Device: Fir 3
  API version   : 1.3.280
  Driver version: 7.1

  Single-precision compute (GFLOPS)
    float : 9050.25

  Cooperative-matrix fp32xfp32+fp32 16x16x16 (TFLOPS)
    No such matrix shape! Skipped

  Cooperative-matrix fp16xfp16+fp32 16x16x16 (TFLOPS)
    coopmat_fp16 : 71.50

  Texture sample rate (bilinear) (GTEXELS)
    rgba8 : 140.75

=== CUDA backend ===

CUDA Device: Fir 3
  Arch          : sm_86
  Driver        : 13.1

  Single-precision compute (GFLOPS)
    float : 9800.75
"""

CLPEAK_CSV = """\
format_version,backend,platform,device,driver,category,test,metric,unit,status,value,reason
2,"Vulkan","Vulkan","Fir 3","7.1","fp_compute","single_precision_compute","float","gflops","ok",9050.2500,""
2,"Vulkan","Vulkan","Fir 3","7.1","bandwidth","texture_sample_rate","rgba8","gtexels","ok",140.7500,""
2,"OpenCL","Fir OpenCL","Fir 3","24.1","fp_compute","single_precision_compute","float","gflops","ok",8800.5,""
2,"OpenCL","Fir OpenCL","Fir 3","24.1","fp","half_precision_compute","half","gflops","error",,"clFinish (-5)"
"""


def go_history(*entries):
    """Each entry lists its benchmarks as name, procs and time."""
    return {
        "entries": {
            "Go": [
                {
                    "commit": {"id": f"c{day}"},
                    "date": 1767225600000 + day * 86_400_000,
                    "tool": "go",
                    "benches": [
                        {
                            "name": f"Benchmark{name}",
                            "value": time,
                            "unit": "ns/op",
                            "extra": f"500 times\n{procs} procs" if procs else "500 times",
                        }
                        for name, procs, time in benches
                    ],
                }
                for day, benches in enumerate(entries)
            ]
        }
    }


def google_file(*names, time=4.5):
    return {"benchmarks": [{"name": name, "real_time": time, "time_unit": "us"} for name in names]}


def hyperfine_file(*memory_figures):
    return {
        "results": [
            {"command": f"job{at}", "mean": 0.25, "memory_usage_byte": figures}
            for at, figures in enumerate(memory_figures)
        ]
    }
