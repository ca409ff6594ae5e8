import pytest
from django.utils import timezone

from benchsite.storage import leases
from benchsite.storage.models import Lease

pytestmark = pytest.mark.django_db


def test_a_lease_has_one_holder_at_a_time():
    with leases.claim("work") as first, leases.claim("work") as second, leases.claim("other") as other:
        assert (bool(first), bool(second), bool(other)) == (True, False, True)
    with leases.claim("work") as afterwards:
        assert afterwards


def test_work_is_taken_over_when_the_lease_runs_out_and_the_old_holder_cannot_write():
    with leases.claim("work") as stalled:
        Lease.objects.update(until=timezone.now())
        with leases.claim("work") as successor:
            assert successor
            with pytest.raises(leases.LeaseLostError), stalled.atomic():
                pass
