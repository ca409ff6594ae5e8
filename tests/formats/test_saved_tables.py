"""Tables that a spreadsheet has saved are read right, or refused with the line."""

import pytest

from benchsite.formats import FormatError, Hints
from tests.support.formats import conversion_of, results_of, runs_of


def table(*values, separator=","):
    rows = [("name", "value", "unit"), *((f"b{at}", f'"{value}"', "ms") for at, value in enumerate(values))]
    return "".join(separator.join(row) + "\n" for row in rows)


def numbers(text, mark=None):
    return [result.number for result in results_of(text, hints=Hints(decimal_mark=mark))]


def params(title, *cells, value="2.5", separator=","):
    rows = [("name", "value", "unit", title), *(("fill", f'"{value}"', "ms", f'"{cell}"') for cell in cells)]
    return [result.params for result in results_of("\n".join(map(separator.join, rows)))]


def test_a_cell_that_contradicts_the_decimal_mark_flag_is_refused_by_line():
    with pytest.raises(FormatError, match=r"line 3: '4,75' needs the comma .* --decimal-mark is '\.'"):
        numbers(table("3.125", "4,75", "6.250"), ".")


def test_the_decimal_mark_flag_settles_every_open_cell():
    assert numbers(table("3.125", "4,75", "6,250"), ",") == [3125, 4.75, 6.25]
    assert numbers(table("3.125", "4.75", "6,250"), ".") == [3.125, 4.75, 6250]


@pytest.mark.parametrize("separator", ",;\t")
def test_one_decimal_comma_does_not_turn_points_into_thousands(separator):
    with pytest.raises(FormatError, match=r"line 2: '3\.125' could be 3\.125 or 3125"):
        numbers(table("3.125", "4,75", "6.250", separator=separator))


def test_cells_with_different_decimal_marks_are_refused_with_both_lines():
    with pytest.raises(
        FormatError, match=r"line 4: '4,75' needs the comma .* '3\.5' needs the point on line 2"
    ):
        numbers(table("3.5", "7", "4,75"))


@pytest.mark.parametrize("separator", ",;\t|")
def test_a_lone_comma_before_three_digits_is_refused(separator):
    with pytest.raises(FormatError, match=r"line 2: '47,250' could be 47250 or 47\.25"):
        numbers(table("47,250", separator=separator))


def test_another_cell_settles_a_comma_before_three_digits():
    assert numbers(table("47,250", "0,125", separator=";")) == [47.25, 0.125]
    assert numbers(table("47,250", "0.5")) == [47250, 0.5]


def test_a_date_that_contradicts_the_flag_or_another_date_is_refused_by_line():
    dated = "name,value,unit,date\na,1,ms,25/03/2026\na,2,ms,{}\n"
    with pytest.raises(FormatError, match="line 3: '03/26/2026' has the month first"):
        runs_of(dated.format("03/26/2026"))
    with pytest.raises(FormatError, match="line 2: '25/03/2026' has the day first, but --date-order is mdy"):
        runs_of(dated.format("04/05/2026"), hints=Hints(date_order="mdy"))


@pytest.mark.parametrize("cell", ["2048", "2048.0", "2048.00", "2,048", "2,048.00", "2 048", "2.048E+03"])
def test_a_param_is_the_same_however_its_number_is_formatted(cell):
    assert params("param size", cell) == [{"size": "2048"}]


@pytest.mark.parametrize(("cell", "plain"), [("2048,0", "2048"), ("2.048", "2048"), ("0,25", "0.25")])
def test_a_param_follows_the_tables_decimal_comma(cell, plain):
    assert params("param size", cell, value="1.234,5", separator=";") == [{"size": plain}]


def test_a_param_that_could_be_decimals_or_thousands_is_refused_by_line():
    with pytest.raises(FormatError, match="line 2: '2,048' could have decimals or thousands"):
        params("param size", "2,048", value="7", separator=";")


@pytest.mark.parametrize("cells", [("3.1", "3.10"), ("0011", "11"), ("8,8", "128,256"), ("1e5", "1.2.3")])
def test_versions_masks_and_shapes_stay_as_written(cells):
    assert params("param kind", *cells) == [{"kind": cell} for cell in cells]


@pytest.mark.parametrize("title", ["PARAM SIZE", "Param Size", " param_size "])
def test_a_params_title_may_be_in_any_case(title):
    assert params(title, "TRUE") == [{"size": "true"}]


def test_params_that_only_their_case_tells_apart_stay_apart():
    (result,) = results_of("name,value,unit,param N,param n\ngemm,1,ms,64,8")
    assert result.params == {"N": "64", "n": "8"}


def test_spaces_around_names_start_no_other_series():
    row = (
        "name,value,unit,metric,device,variant,param mode\n{0}fill{0},1,ms,{0}cold{0},{0}g{0},{0}v{0},{0}a{0}"
    )
    assert runs_of(row.format(" \N{NO-BREAK SPACE}"))[0].id == runs_of(row.format(""))[0].id


def test_a_table_in_a_log_says_where_a_bad_row_ended_it():
    log = "Benchmark  Time  CPU  Iterations\nScan 3 us 3 us 9\nname,value,unit\na,1,ms\nb,1,5,ms\n"
    assert conversion_of(log).warnings[0].startswith("line 5: this row does not fit")


GOOGLE = 'name,iterations,real_time,cpu_time,time_unit,label\n"Fill/64",900,1250.125,31.5,us,\n'


@pytest.mark.parametrize(
    "saved",
    [
        GOOGLE.replace(",", ";").replace(".", ","),
        GOOGLE.replace(",", "\t"),
        GOOGLE.replace("1250.125", '"1,250.125"'),
        GOOGLE.replace("name,iterations,real_time", "NAME, Iterations, Real Time"),
        "".join(",".join(line.split(",")[::-1]) + "\n" for line in GOOGLE.splitlines()),
        GOOGLE.replace("label", "label,notes").replace("us,", "us,,checked"),
    ],
)
def test_google_benchmarks_csv_reads_the_same_after_a_spreadsheet(saved):
    assert results_of(saved) == results_of(GOOGLE)


def test_a_google_benchmark_row_without_a_unit_is_pointed_out():
    (warning,) = conversion_of(GOOGLE + '"Scan/8",900,3.5,3.5,,\n').warnings
    assert warning.startswith("line 3: the row of 'Scan/8' has no known time_unit")


@pytest.mark.parametrize("heading", ["{},,,,", '"{}"', '"{}","",""', "{};;;;"])
def test_babelstreams_device_lines_survive_a_spreadsheet(heading):
    rows = "function,num_times,n_elements,sizeof,max_mbytes_per_sec\nCopy,100,1024,8,4000.5\n"
    lines = map(heading.format, ["Using HIP device Larch 2", "Driver: 6.2"])
    (run,) = runs_of("\n".join([*lines, rows]))
    assert run.device.id == "Larch 2"
    assert run.driver.version == "6.2"
