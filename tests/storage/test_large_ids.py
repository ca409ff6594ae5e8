import numpy as np
from django.db.models import Value

from benchsite.operations import tables
from benchsite.results.models import PendingAnalysis
from benchsite.storage import fast_reads
from tests.support.documents import history, step


def test_analysis_goes_on_when_pending_work_has_ids_beyond_32_bits(lab):
    tables.set_last_id(PendingAnalysis, 2**33)
    lab.store(history(24, step(20)))
    assert PendingAnalysis.objects.earliest("id").id > 2**33
    lab.settle()
    assert lab.get("status/")["pending"] == 0
    assert len(lab.alerts()) == 1


def test_ids_beyond_32_bits_are_read_exactly(lab):
    tables.set_last_id(PendingAnalysis, 2**53)
    lab.store(history(1))
    query = PendingAnalysis.objects.values_list("id", Value(0.5))
    rows = fast_reads.numbers(query, np.dtype([("id", "i8"), ("value", "f8")]))
    assert rows["id"].tolist() == [2**53 + 1]
