"""What clpeak 1 and 2 print: backend, platform, device, section and rows, each indented under the last."""

import re
from dataclasses import dataclass, field

from benchsite.formats.assembly.report import Report
from benchsite.formats.parsing import printed
from benchsite.formats.parsing.context import ReadContext, check_size, quoted
from benchsite.formats.parsing.logs import Log
from benchsite.formats.readers.suites import clpeak_names as names
from benchsite.runs import Result

_UNIT = r"[KMGT](?:(?:B|FLO|I?O)PS|B/s|(?i:texels?(?:/s)?))|[UN]S|[uµμn]s"
_MARK = re.compile(rf"\((?:{_UNIT})\)|Kernel launch latency|Clock frequency +:")
_PLACE = re.compile(r"(Backend|Platform|Device)(?: \d+)?: (.*)")
# The first releases of version 2 have a banner for each backend, and name it again before each device.
_BANNER = re.compile(r"=== (\w+) backend ===")
_BACKENDS_DEVICE = re.compile(r"(\w+) Device(?: \d+)?: (.*)")
_BACKENDS = ("Vulkan", "CUDA", "ROCm", "Metal", "oneAPI")
_SECTION = re.compile(rf"([A-Za-z].*) \(({_UNIT})\)(?: +\(continued\))?")
_VALUE = re.compile(rf"({printed.NUMBER})(?: ({_UNIT}))?(?: +\(was .*\))?")
_ANY_SECTION = re.compile(r"[A-Za-z][^:]* \([A-Z/]+\)")
_STATUS = re.compile(r"\[(unsupported|skipped|error)\] ?(.*)")
_OPENCL_ERROR = re.compile(r"cl[\w:]+ \(-\d+\)")
_NO_SUPPORT = re.compile(r"No (half|double) precision support! Skipped")
_SYSTEM = re.compile(r" \((?:Linux|Win|Macintosh|Android|FreeBSD|Unknown)[^()]*\)$")
_LATENCY = "Kernel launch latency"
# Away from any device, as in an excerpt, only these titles show that a section is clpeak's.
_CLASSIC_TITLES = ("Global memory", "Single-", "Half-", "Double-", "Integer ", "Transfer bandwidth")


@dataclass
class _Device:
    line: int
    model: str = ""
    indent: int = 0
    backend: str = ""
    platform: str = ""
    namer: names.Devices = field(default_factory=names.Devices)
    properties: dict[str, str] = field(default_factory=dict)
    results: list[Result] = field(default_factory=list)


@dataclass
class _Section:
    benchmark: str
    unit: str
    indent: int
    error: str = ""
    ends_in_number: bool = False


def read(log: Log, context: ReadContext) -> list[Report]:
    if not _MARK.search(log.text):
        return []
    reader = _Reader(context, last_line=log.line_count)
    for number, line in log:
        reader.take(number, line)
    for device in reader.devices:
        if not device.results and "Compute units" in device.properties:
            context.missed(f"clpeak printed no results for {quoted(device.model)}", device.line)
    return [
        _report(device)
        for device in reader.devices
        if device.results or {"Driver version", "Driver"} & device.properties.keys()
    ]


class _Reader:
    def __init__(self, context: ReadContext, last_line: int) -> None:
        self.devices = [_Device(1)]
        self._context = context
        self._last_line = last_line
        self._backend = self._platform = ""
        self._namer = names.Devices()
        self._section: _Section | None = None
        self._is_among_properties = False
        self._follows_blank = False
        self._result_count = 0

    def take(self, number: int, indented: str) -> None:
        line = indented.strip()
        follows_blank, self._follows_blank = self._follows_blank, not line
        if not line:
            return
        indent = len(indented) - len(indented.lstrip())
        if self._section and follows_blank and indent <= self._section.indent:
            self._section = None
        if self._took_place(number, indent, line):
            return
        if title := _SECTION.fullmatch(line):
            self._take_title(number, indent, title[1], title[2])
        elif line.startswith(f"{_LATENCY} :"):
            self._open(latency := _Section(names.benchmark_name(_LATENCY), "", indent))
            self._take_row(number, latency, "", line.partition(":")[2].strip())
        elif lacking := _NO_SUPPORT.fullmatch(line):
            self._add(names.non_measurement(f"{lacking[1]}_precision_compute", "", "unsupported", line))
        elif self._section:
            self._take_in_section(number, self._section, line)
        else:
            self._take_other(number, indent, line)

    def _take_other(self, number: int, indent: int, line: str) -> None:
        device = self.devices[-1]
        if device.model and indent > device.indent and _ANY_SECTION.fullmatch(line):
            self._context.missed(f"clpeak's test {quoted(line)} has no known unit, and is left out", number)
        if self._is_among_properties:
            key, colon, value = line.partition(":")
            self._is_among_properties = bool(colon)
            device.properties.setdefault(key.strip(), value.strip())

    def _took_place(self, number: int, indent: int, line: str) -> bool:
        if place := _PLACE.fullmatch(line):
            self._take_place(number, indent, place[1], place[2].strip())
        elif banner := _BANNER.fullmatch(line):
            self._take_place(number, indent, "Backend", banner[1])
        elif (device := _BACKENDS_DEVICE.fullmatch(line)) and device[1] in (*_BACKENDS, self._backend):
            if device[1] != self._backend:
                self._take_place(number, indent, "Backend", device[1])
            # Its tests are indented, so a title at the margin is another program's.
            self._take_place(number, indent + 1, "Device", device[2].strip())
        else:
            return False
        return True

    def _take_place(self, number: int, indent: int, kind: str, name: str) -> None:
        self._section, self._is_among_properties = None, kind == "Device"
        if kind == "Backend":
            self._backend, self._platform, self._namer = name, "", names.Devices()
        elif kind == "Device":
            self.devices.append(_Device(number, name, indent, self._backend, self._platform, self._namer))
        else:
            self._platform = name
            # Version 2 repeats the platform, indented under its backend, for each device.
            if not (indent and self._backend):
                self._backend, self._namer = "", names.Devices()

    def _take_title(self, number: int, indent: int, title: str, unit: str) -> None:
        device, self._section = self.devices[-1], None
        if not device.model or indent < device.indent:
            if not title.startswith(_CLASSIC_TITLES):
                return
            if device.model:
                self.devices.append(_Device(number))
        self._open(_Section(names.benchmark_name(title), unit, indent))

    def _open(self, section: _Section) -> None:
        self._section, self._is_among_properties = section, False

    def _take_in_section(self, number: int, section: _Section, line: str) -> None:
        name, colon, value = line.partition(" :")
        if status := _STATUS.fullmatch(line):
            self._add(names.non_measurement(section.benchmark, "", status[1], status[2]))
        elif _OPENCL_ERROR.fullmatch(line):
            section.error = line
        elif line == "Tests skipped":
            # A row is named before it runs, so an error after a number is from setting up the next test.
            if section.ends_in_number:
                self._context.missed(
                    f"a clpeak test failed before its title: {section.error or line}", number
                )
            else:
                self._add(names.non_measurement(section.benchmark, "", "error", section.error or line))
            self._section = None
        elif line.endswith(("! Skipped", "! Skipped.")):
            metric = names.metric_name(name) if colon else ""
            self._add(names.non_measurement(section.benchmark, metric, "unsupported", line))
        elif colon and section.unit:
            self._take_row(number, section, names.metric_name(name), value.strip())
        elif number == self._last_line and section.unit:
            self._context.missed(f"the clpeak row {quoted(line)} is cut short", number)

    def _take_row(self, number: int, section: _Section, metric: str, text: str) -> None:
        value = _VALUE.fullmatch(text)
        section.ends_in_number = bool(value)
        unit = value and (value[2] or section.unit)
        # Every number has two decimals, so a file that ends on fewer was cut there.
        is_cut = number == self._last_line and re.fullmatch(r"\d+(?:\.\d?)?", text)
        if value and unit and not is_cut:
            self._add(names.measurement(section.benchmark, metric, unit, printed.number(value[1])))
        elif status := _STATUS.fullmatch(text):
            self._add(names.non_measurement(section.benchmark, metric, status[1], status[2]))
        elif _OPENCL_ERROR.fullmatch(text):
            section.error = text
            self._add(names.non_measurement(section.benchmark, metric, "error", text))
        else:
            self._context.missed(f"clpeak's {section.benchmark} has {quoted(text)} for a number", number)

    def _add(self, result: Result) -> None:
        results = self.devices[-1].results
        if result.status != "failed" or not results or results[-1].identity != result.identity:
            results.append(result)
        self._result_count += 1
        check_size(self._result_count)


def _report(device: _Device) -> Report:
    stated = device.properties.get("Driver version") or device.properties.get("Driver", "")
    version = _SYSTEM.sub("", stated).strip()
    report = Report(results=device.results, driver_version=version)
    runtime = device.properties.get("Backend", "")
    return device.namer.name(report, device.model, device.backend, device.platform, runtime)
