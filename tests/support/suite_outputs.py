"""Made-up output of each GPU suite, laid out as the tool prints it."""

COMPUTE_BENCHMARKS = """\
LevelZero driver version: 1.6.40001
\tDevice: Aster 90
\t\tclockFreq:    2100

Benchmark version: 5c1d2e3
TestCase,Mean,Median,StdDev,Min,Max,Type,Label [unit]
Launch(api=l0 Ioq=1 size=4KB mask=0011),8.000,7.250,25.00%,6.500,1040.125,[CPU],[us]
Fill(api=l0 count=10),410.500,412.750,1.00%,390.000,420.000,[GPU],[GB/s]
"""

HASHTABLE = """\
hashtable - total time for whole calculation: 0.5 s
268.435456 million keys/second
"""

BITCRACKER = """\
---------> BitCracker: BitLocker password cracking tool <---------
Bitcracker attack completed
Total passwords evaluated: 500
Password not found!
time to subtract from total: 0.002 s
bitcracker - total time for whole calculation: 12.5 s
"""

CUDASIFT = """\
UNKN: User input parameters:
Image size = (640,480)
Data verification is SUCCESSFUL.
Image size = (640,480)
Data verification is SUCCESSFUL.
Avg workload time = 91.5 ms
"""

QUICKSILVER = """\
Quicksilver Version     : 2026
Quicksilver Git Hash    : 77aa01
   inputFile: /data/small.inp
cycleTracking                       10    2.000e+06    2.000e+06    2.000e+06    0.000e+00       100.00
Figure Of Merit                  64.25 [Num Mega Segments / Cycle Tracking Time]
"""

SOBEL = """\
SYMN: Welcome to the SYCL version of Sobel filter workload.
SYMN: Input image file: /data/lake.png
SYMN: Launching SYCL kernel with # of iterations: 3
time to subtract from total: 4.5 s
sobelfilter - total time for whole calculation: 0.75 s
"""

EASYWAVE_STDOUT = """\
MAIN: Starting SYCL main program
SYCL: \t Using SYCL device         : Birch 7 (Driver version 1.6.5)
SYCL: \t Platform                  : Level-Zero
MAIN: Program successfully completed
"""

EASYWAVE_LOG = """\
 =============  Starting new log at Mon Mar  2 09:15:00 2026
Loading bathymetry from /data/bay.grd
Starting main loop...
Model time = 00:00:00,   elapsed: 0 msec
Model time = 00:40:00,   elapsed: 31 msec
Model time = 01:20:00,   elapsed: 77 msec
Finishing main loop
"""

OCLTST_ROW = (
    "OCLPerfKernelThroughput[ 27]    Kernel: MatMul; Work:   4; Buff:        576; Path: Device; "
    "2.50000e-02 GB/s; 4.00000e-02 GFlop/s;  PASSED: GPU[0] T[0] [ 27],     21.500\n"
)
OCLTST = f"""\
Compute Device info:
\tDevice Name: gfx000
\tDriver Version: 3600.0 (HSA1.1,LC)
\tBoard Name: Cedar XT
The OpenCL Testing Module oclperf Version = 1
{OCLTST_ROW}\
Total Run Tests:            1 (100.00%)
"""

BABELSTREAM = """\
BabelStream
Version: 5.0
Implementation: CUDA
Running kernels 100 times
Precision: double
Array size: 268.4 MB (=0.3 GB)
Total size: 805.3 MB (=0.8 GB)
Using CUDA device Dogwood 16GB
Driver: 12040
Init: 0.070000 s (=11504.376686 MBytes/sec)
Function    MBytes/sec  Min (sec)   Max         Average
Copy        429496.730  0.00125     0.00250     0.00200
Triad       1100000.500 0.00073     0.00075     0.00074
Dot         400000.000  0.00134     0.00139     0.00136
"""

CLPEAK = """\
Platform: Elm OpenCL
  Device: Elm 5
    Driver version  : 24.1 (Linux x64)
    Compute units   : 24
    Clock frequency : 900 MHz

    Global memory bandwidth (GBPS)
      float   : 41.50
      float4  : 44.25

    No half precision support! Skipped

    Integer compute Fast 24bit (GIOPS)
      int   : 310.00

    Transfer bandwidth (GBPS)
      enqueueReadBuffer non-blocking  : 6.50
      enqueueMapBuffer(for read)      : 9.75
        memcpy from mapped ptr        : 5.25

    Kernel launch latency : 17.50 us

"""

CLPEAK_XML = """\
<?xml version="1.0" encoding="utf-8"?>
<clpeak format_version="2" clpeak_version="2.0.3" os="Linux x64">
  <run backend="Vulkan" platform="Vulkan" device="Fir 3" driver="7.1">
    <prop name="VRAM" value="4096 MB"/>
    <category name="fp_compute">
      <test name="single_precision_compute" display="Single-precision compute" unit="gflops">
        <metric name="float">905.5000</metric>
        <metric name="float2" status="error" reason="lost the device"/>
      </test>
      <test name="coopmat_fp16" unit="tflops">
        <metric name="coopmat_fp16" status="unsupported" reason="no matrix unit"/>
      </test>
    </category>
  </run>
</clpeak>
"""

SYCL_MATMUL = """\
Offload Device        : Ginkgo Graphics
max_work_group_size   : 512
Configuration         : MATRIX_SIZE= 256x256 | WORK_GROUP_SIZE= 16x16
Kernel Execution Time : 0.0036 seconds
Compute Duration      : 0.25 seconds
 [0][0] = 1.5e+09
PASS
"""


def nvbench_summary(tag, value, **fields):
    return {"tag": tag, "data": [{"name": "value", "type": "float64", "value": str(value)}], **fields}


def nvbench_file(*states, devices=("Hazel 80",)):
    return {
        "meta": {"version": {"nvbench": {"string": "0.1.0", "git_sha": "feed123"}}},
        "devices": [{"id": index, "name": name, "sm_version": 900} for index, name in enumerate(devices)],
        "benchmarks": [{"name": "scan", "states": list(states)}],
    }


def nvbench_state(*summaries, device=0, **fields):
    axes = [{"name": "T", "type": "string", "value": "I32"}, {"name": "N", "type": "int64", "value": "4096"}]
    return {"device": device, "axis_values": axes, "summaries": list(summaries) or None, **fields}
