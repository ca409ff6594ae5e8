import pytest

from benchsite.formats import FormatError, Hints, convert
from tests.support.formats import conversion_of, results_of, runs_of, survives_mangling

CLEAN = """\
name,value,unit,commit,time
flou é,1234.5,us,ab12cd3,2026-03-02 09:30
copy,0.25,GB/s,ab12cd3,2026-03-02 09:30
flou é,1300,us,ef45ab6,2026-03-14 18:00
"""
SEMICOLONS = CLEAN.replace(",", ";")


def with_dates(first, second, text=CLEAN):
    return text.replace("2026-03-02 09:30", first).replace("2026-03-14 18:00", second)


SAVED = {
    "Excel's UTF-8": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": "sep=;\n" + SEMICOLONS.replace(".", ","),
    "thousands points": SEMICOLONS.replace("1234.5", "1.234,5")
    .replace("0.25", "0,25")
    .replace("1300", "1.300"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"').replace("1300", '"1,300"'),
    "thousands spaces": CLEAN.replace("1234.5", "1\u202f234.5"),
    "exponents": CLEAN.replace("1234.5", "1.2345E+03"),
    "a title and empty rows": "Nightly values,,,,\n,,,,\n"
    + CLEAN.replace("\ncopy", "\n\n,,,,\ncopy")
    + ",,,,\n",
    "other titles": CLEAN.replace("name,value,unit,commit,time", " Benchmark ,RESULT,Units,Commit_Hash,Date"),
    "spaces and trailing separators": CLEAN.replace(",", ", ").replace("\n", ",\n"),
    "quotes": '"' + CLEAN.replace(",", '","').replace("\n", '"\n"').removesuffix('"'),
    "reversed columns": "".join(",".join(line.split(",")[::-1]) + "\n" for line in CLEAN.splitlines()),
    "accents apart": CLEAN.replace("é", "e\u0301", 1),
    "a repeated header": CLEAN.replace("flou é,1300", "name,value,unit,commit,time\nflou é,1300"),
    "day first": with_dates("02/03/2026 09:30", "14/03/2026 18:00"),
    "month first": with_dates("3/2/26 9:30 AM", "3/14/26 6:00 PM"),
    "dotted dates": with_dates("02.03.2026 09:30", "14.03.2026 18:00"),
    "month names": with_dates("2 Mar 2026 09:30", '"March 14, 2026 18:00"'),
    "serial dates": with_dates("46083.395833", "46095.75"),
    "Unix times": with_dates("1772443800", "1773511200000"),
    "zones": with_dates("2026-03-02T10:30+01:00", "2026/03/14 18:00 UTC"),
    "date and time apart": with_dates("2026-03-02,09:30", "2026-03-14,18:00").replace("time", "date,time"),
}
REFUSED = {
    "line 2: '02/03/2026' could have the day or the month first": with_dates("02/03/2026", "04/03/2026"),
    "line 2: the time zone in": with_dates("2026-03-02 09:30 CST", "2026-03-14"),
    "line 2: '09:30' is not a date": with_dates("09:30", "2026-03-14"),
    "line 2: '1,234' could be 1234 or 1.234": 'name,value,unit\na,"1,234",us',
    "line 2: '1.234' could be 1.234 or 1234": "name;value;unit\na;1.234;us",
    "line 2: this row has 4 cells under 3 titles": "name,value,unit\na,1,5,us",
    "line 3: 'about 0.25' is not a number": CLEAN.replace("0.25", "about 0.25"),
    "line 5: 'Total' has no unit": CLEAN + "Total,2534.75\n",
    "line 3: this row has no name": CLEAN.replace("copy", ""),
    "line 3: a quote is opened here and never closed": CLEAN.replace("copy", '"copy'),
    "line 4: a spreadsheet took the commit for the number": CLEAN.replace("ef45ab6", "4.51E+12"),
    "line 3: the unit 'tiles' of 'copy' does not say which way": CLEAN.replace("GB/s", "tiles"),
    "line 1: this table has no `unit` column": "name,value\na,1\n",
    "line 1: two columns are titled 'value'": "name,value,Value,unit\na,1,2,us",
    "line 1: this table has no rows": "name,value,unit\n",
}


def test_rows_make_a_run_for_each_commit():
    first, second = runs_of(CLEAN)
    assert [(one.benchmark, one.number, one.better) for one in first.results] == [
        ("flou é", 1234.5, "lower"),
        ("copy", 0.25, "higher"),
    ]
    assert (second.commit.hash, second.started_at.isoformat()) == ("ef45ab6", "2026-03-14T18:00:00+00:00")
    assert (second.machine.name, second.device.id, second.driver.name) == ("unknown",) * 3


@pytest.mark.parametrize("way", SAVED)
def test_a_file_as_people_save_it_reads_like_the_clean_one(way):
    assert convert(SAVED[way].encode()).runs == runs_of(CLEAN)


@pytest.mark.parametrize("message", REFUSED)
def test_a_doubtful_file_is_refused_with_the_line_and_the_cause(message):
    with pytest.raises(FormatError) as refusal:
        runs_of(REFUSED[message])
    assert str(refusal.value).startswith(message)


def test_hints_settle_what_the_file_leaves_open():
    hints = Hints(decimal_mark=",", date_order="mdy")
    (run,) = runs_of('name,value,unit,date\na,"1,234",us,02/03/2026', hints=hints)
    assert (run.results[0].number, run.started_at.month) == (1.234, 2)


@pytest.mark.parametrize(
    ("value", "status"),
    [
        ("", "skipped"),
        ("n/a", "skipped"),
        ("FAILED", "failed"),
        ("#DIV/0!", "suspect"),
        ("inf", "suspect"),
        ("0", "suspect"),
        ("-3", "suspect"),
    ],
)
def test_what_is_no_measurement_is_a_status(value, status):
    assert [one.status for one in results_of(f"name,value,unit\na,{value},ms\nb,1,ms")] == [status, "ok"]


@pytest.mark.parametrize(
    ("cell", "driver"),
    [
        ("acme", ("acme", "unknown")),
        ("Acme CL 5.1-rc2", ("Acme CL", "5.1-rc2")),
        ("610.2", ("unknown", "610.2")),
    ],
)
def test_a_version_in_the_driver_column_does_not_start_a_new_series(cell, driver):
    (run,) = runs_of(f"name,value,unit,driver\na,1,ms,{cell}")
    assert (run.driver.name, run.driver.version) == driver


def test_params_come_from_their_columns_and_other_columns_are_pointed_out():
    conversion = conversion_of(
        """\
        name,value,unit,better,params,Param Size,notes,status
        tiles,0,count,Lower is better,"type=long int, lanes=4",64,looks odd,passed
        """
    )
    (result,) = conversion.runs[0].results
    assert (result.params, result.status) == ({"type": "long int", "lanes": "4", "size": "64"}, "ok")
    assert "'notes' are ignored" in conversion.warnings[0]


def test_rows_with_times_of_their_own_make_one_run_until_a_name_comes_again():
    rows = [f"{name},1,ms,2026-03-02 09:{minute:02}" for minute, name in enumerate("abcabc")]
    assert [len(run.results) for run in runs_of("\n".join(["name,value,unit,time", *rows]))] == [3, 3]


@pytest.mark.parametrize("sample", [CLEAN, SAVED["thousands points"], SAVED["month first"]])
def test_arbitrary_input_gives_results_or_a_clear_error(sample):
    survives_mangling(sample)
