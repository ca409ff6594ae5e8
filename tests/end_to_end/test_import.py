import gzip
import os

import pytest

from tests.support.documents import noisy
from tests.support.site import Site, settle


@pytest.mark.extended
def test_a_history_is_imported_once_and_its_driver_regression_is_found(tmp_path):
    rows = [
        f"launch;{noisy(13 if day > 20 else 10, day):.4f};µs;{day}.01.2024;c{day};"
        f"Acme {'2.0' if day > 20 else '1.0'}"
        for day in range(1, 29)
    ]
    folder = tmp_path / "results"
    folder.mkdir()
    table = "\n".join(["Name;Value;Unit;Date;Commit;Driver", *rows])
    (folder / "history.csv.gz").write_bytes(gzip.compress(table.encode()))
    (folder / "undated.csv").write_text("name,value,unit\ncopy,400,GB/s\n")
    with Site(tmp_path) as site:
        api = site.project()
        assert "29 new" in site.command("benchsite-collector", "import", folder, "--machine", "rig").stdout
        os.utime(folder / "undated.csv", (1e9, 1e9))
        assert "0 new" in site.command("benchsite-collector", "import", folder, "--machine", "rig").stdout
        settle(api)
        assert len(api.get("runs/").json()["results"]) == 29
        (alert,) = api.get("alerts/").json()["results"]
        assert (alert["suspects"][0], alert["first_bad"]["driver_version"]) == ("driver", "2.0")
