from tests.support.documents import run


def test_the_roofs_are_the_best_float_peak_and_the_best_stream_beyond_the_caches(lab):
    def result(benchmark, metric, value, unit, **params):
        return {"benchmark": benchmark, "metric": metric, "value": value, "unit": unit, "params": params}

    usual = {"memory": "device", "contents": "random"}
    results = [
        result("Peak", "throughput", 0.2, "TFLOP/s", type="float32", width=16),
        result("Peak", "throughput", 20, "GFLOP/s", type="float32", width=1),
        result("Peak", "throughput", 900, "GOP/s", type="int32"),
        result("StreamMemory", "bandwidth", 500, "GB/s", size=1024, **usual),
        result("StreamMemory", "bandwidth", 40, "GB/s", size=2**27, **usual),
        result("KernelThroughput", "bandwidth", 10, "GB/s", work=4),
        result("KernelThroughput", "throughput", 40, "GFLOP/s", work=4),
        result("KernelThroughput", "throughput", 40, "GFLOP/s", work=16),
    ]
    lab.upload([run(1, {}, results=results)])
    roofline = lab.get(f"testbeds/{lab.all('testbeds/')[0]['id']}/roofline/")
    assert (roofline["compute"]["value"], roofline["bandwidth"]["value"]) == (200, 40)
    assert [(point["intensity"], point["throughput"]) for point in roofline["points"]] == [(4, 40)]
