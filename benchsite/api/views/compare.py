from collections import Counter

from rest_framework import exceptions, serializers
from rest_framework.request import Request
from rest_framework.response import Response

from benchsite.api.base import MOST_PER_PAGE, ProjectView
from benchsite.projects.access import Right
from benchsite.regressions.comparison import VERDICTS, compare_runs, default_base
from benchsite.results.models import Run
from benchsite.results.setups import differences


class Compare(ProjectView):
    needs = {"GET": Right.READ}

    def get(self, request: Request, slug: str) -> Response:
        head = self._run(self.query("head", serializers.CharField()))
        base_key = request.query_params.get("base")
        base = self._run(base_key) if base_key else default_base(head)
        if base is None:
            raise exceptions.NotFound(f"no earlier run on the device and variant of {head}: name a `base`")
        start = self.query("offset", serializers.IntegerField(min_value=0, required=False), 0)
        stop = start + self.limit(MOST_PER_PAGE)
        rows = compare_runs(base, head)
        counts = Counter(row.verdict for row in rows)
        return Response(
            {
                "base": base.key,
                "head": head.key,
                "differences": [difference._asdict() for difference in differences(base, head)],
                "verdicts": {verdict: counts[verdict] for verdict in VERDICTS},
                "results": rows[start:stop],
                "next": self.link("offset", stop) if stop < len(rows) else None,
            }
        )

    def _run(self, key: str) -> Run:
        if run := self.project.runs.filter(key=key).first():
            return run
        raise exceptions.NotFound(f"this project has no run {key}")
