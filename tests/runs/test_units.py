import pytest

from benchsite.runs import units


@pytest.mark.parametrize(
    ("source", "target", "expected"),
    [
        ("ms", "us", 1000),
        ("\N{MICRO SIGN}s", "\N{GREEK SMALL LETTER MU}s", 1),
        ("Seconds", "ns", 1e9),
        ("GiB/s", "GB/s", 1.073741824),
        ("MBytes/sec", "GB/s", 0.001),
        ("GBPS", "GB/s", 1),
        ("Gb/s", "GB/s", 0.125),
        ("TFLOPS", "GFLOP/s", 1000),
        ("Mkeys/s", "keys per second", 1e6),
        ("ms/op", "us/op", 1000),
        ("Widgets", "widgets", 1),
    ],
)
def test_units_of_one_dimension_convert(source, target, expected):
    assert units.factor(source, target) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize(("source", "target"), [("GB/s", "us"), ("GB", "GB/s"), ("fps", "ops/s"), ("a", "b")])
def test_other_units_do_not(source, target):
    with pytest.raises(units.UnitError, match="cannot be converted"):
        units.factor(source, target)


@pytest.mark.parametrize(
    ("unit", "better"),
    [
        ("us", "lower"),
        ("ns/iter", "lower"),
        ("MiB", "lower"),
        ("B/op", "lower"),
        ("GB/s", "higher"),
        ("fps", "higher"),
        ("GFLOPS", "higher"),
        ("widgets/s", "higher"),
        ("count", None),
        ("bytes/cycle", None),
        ("%", None),
    ],
)
def test_the_unit_settles_the_direction_only_where_it_can(unit, better):
    assert units.direction(unit) == better
