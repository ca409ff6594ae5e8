"""The project's own measurements of PoCL 5.0, 6.0 and 7.1, which the demo shows."""

import gzip
import json

from tests.support.docs import ROOT


def test_the_float16_slowdown_of_pocl_7_1_is_put_down_to_the_driver(lab):
    lab.upload(json.loads(gzip.decompress((ROOT / "scripts/demo/recorded.json.gz").read_bytes())))
    (alert,) = [alert for alert in lab.alerts() if alert["state"] == "open"]
    worst = alert["changes"][0]
    assert (alert["suspects"], alert["first_bad"]["driver_version"]) == (["driver"], "7.1")
    assert (worst["benchmark"], worst["params"]["operation"], worst["params"]["width"]) == (
        "Peak",
        "fma",
        "16",
    )
    assert worst["percent"] < -90
