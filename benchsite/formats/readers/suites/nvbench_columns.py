"""What the columns of NVBench's Markdown and CSV stand for in its JSON."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from benchsite.formats.assembly.report import Report, name_device
from benchsite.formats.parsing import printed
from benchsite.formats.readers.suites.nvbench import Summary, driver_of
from benchsite.runs.document import Scalar

TIMES = {"GPU Time": "nv/cold/time/gpu", "CPU Time": "nv/cold/time/cpu", "Batch GPU": "nv/batch/time/gpu"}
SAMPLE_SIZES = ("Samples", "Batch")

_RATES = {"Elem/s": "nv/cold/bw/item_rate", "GlobalMem BW": "nv/cold/bw/global/bytes_per_second"}
_UNREAD = (
    *SAMPLE_SIZES,
    *("BWUtil", "BWPeak", "Walltime", "Clock Rate", "Clock Scaling"),
    *("HBWPeak", "LoadEff", "StoreEff", "L1HitRate", "L2HitRate"),
    *(f"{end} {clock} Time" for end in ("Min", "Max") for clock in ("CPU", "GPU")),
)
OWN_TITLES = (*TIMES, *_RATES, *_UNREAD, "Noise")


def summaries(cells: Iterable[tuple[str, str, float]]) -> Iterator[Summary]:
    """A state's summaries, from the title, hint and number of each of its cells."""
    cells = list(cells)
    # Only a state that was measured on the CPU alone has no GPU time.
    mode = "nv/cold/" if any(title == "GPU Time" for title, _, _ in cells) else "nv/cpu_only/"
    clock = ""
    for title, hint, value in cells:
        if title in TIMES:
            tag = f"{(clock := TIMES[title])}/mean"
        elif title == "Noise":
            tag = f"{clock or 'nv'}/stdev/relative"
        else:
            tag = _RATES.get(title, f"nv/{title}" if title in _UNREAD else title)
        yield Summary(tag.replace("nv/cold/", mode), title, hint, False, value)


def axis_value(text: str) -> Scalar:
    """An axis' value as the JSON has it. A power of two is shown as `2^10` or `2^10 = 1024`."""
    base, _, exponent = text.partition(" = ")[0].partition("^")
    if base == "2" and isinstance(power := printed.parameter(exponent), int) and 0 <= power < 64:
        return printed.parameter(str(2**power))
    return printed.parameter(text)


def reports_by_device(models: Mapping[str, str]) -> dict[str, Report]:
    """An empty report for each device's number, and under the empty text one for states without a device."""
    reports, seen = {"": Report()}, Counter[str]()
    for number in sorted(filter(None, models), key=lambda number: (len(number), number)):
        seen[model := models[number]] += 1
        reports[number] = name_device(
            Report(driver=driver_of(model)), model or f"gpu{number}", seen[model] if model else 1
        )
    return reports
