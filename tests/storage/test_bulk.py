import numpy as np
from django.db.models import Value

from benchsite.results.models import Series
from benchsite.storage import bulk, fast_reads
from tests.support.documents import run


def test_no_row_is_among_no_values(lab):
    lab.store([run(1, {"copy": 1.0, "triad": 2.0})])
    for field in ("id__in", "benchmark__in"):
        assert Series.objects.exclude(**{field: bulk.among([])}).count() == 2
        assert Series.objects.filter(**{field: bulk.among([])}).count() == 0

    none = Series.objects.filter(id__in=bulk.among([])).values_list("id", Value(0.5))
    assert list(fast_reads.raw_rows(none)) == []
    assert len(fast_reads.numbers(none, np.dtype([("id", "i8"), ("value", "f8")]))) == 0
    bulk.delete(Series, [])
    assert Series.objects.count() == 2
