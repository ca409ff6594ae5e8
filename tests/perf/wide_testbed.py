"""What analysis takes when one testbed has very many series, on PostgreSQL.

    python -m tests.perf.wide_testbed SERIES...

Each count gets a site of its own and a full window of runs. The time is the median of five more uploads,
until each is analysed. The memory is the peak of any of the site's processes.
"""

import sys
from statistics import median

from tests.perf import large_lab
from tests.perf.scale import peaks, seconds
from tests.support import services
from tests.support.site import Site, settle

FULL_WINDOW = 200


def measure(site, count):
    api, cases = site.project(), [(f"Kernel{n // 10}", {"size": str(n % 10)}) for n in range(count)]
    times = []
    for number in range(FULL_WINDOW + 5):
        api.post("runs/", json=large_lab.run(0, number, cases))
        if number >= FULL_WINDOW - 1:
            times.append(seconds(lambda: settle(api, 3600)))
    print(f"{count:,} series: analysed in {median(times[1:]):.1f} s, {max(peaks(site.process.pid))} MB")


if __name__ == "__main__":
    for series in map(int, sys.argv[1:]):
        with (
            services.scratch_folder() as folder,
            services.PostgreSQL(folder / "postgresql", durable=True) as server,
            Site(folder, BENCHSITE_DATABASE_URL=server.url) as running,
        ):
            measure(running, series)
