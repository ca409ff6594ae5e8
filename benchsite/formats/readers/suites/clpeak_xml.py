"""clpeak's XML dump. Format 1 names tests and metrics by their tags, format 2 by attributes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from xml.etree.ElementTree import Element, ParseError, XMLPullParser
from xml.parsers.expat import ErrorString

from benchsite.formats.assembly.report import Report
from benchsite.formats.parsing import printed
from benchsite.formats.parsing.context import FormatError, ReadContext, check_size, quoted
from benchsite.formats.parsing.logs import Log
from benchsite.formats.readers.suites import clpeak_names as names
from benchsite.runs import Result

# Parsing begins at the root, past any DOCTYPE, so no entity can be defined.
_ROOT = re.compile(r"<clpeak[\s>]")
_END = "</clpeak>"


@dataclass
class _Device:
    element: Element
    platform: str
    results: list[Result] = field(default_factory=list)


def read(log: Log, context: ReadContext) -> Iterator[Report]:
    starts = [root.start() for root in _ROOT.finditer(log.text)]
    line, counted_to = 1, 0
    for start, limit in zip(starts, [*starts[1:], len(log.text)], strict=False):
        line, counted_to = line + log.text.count("\n", counted_to, start), start
        document, end, _ = log.text[start:limit].partition(_END)
        reports = _Document(context).read(document + end, line)
        if not any(report.results for report in reports):
            context.missed("this clpeak XML holds no results", line)
        yield from reports


class _Document:
    """Follows the tags as they come. After an error, clpeak 1 nests the rest in the test that failed."""

    def __init__(self, context: ReadContext) -> None:
        self._context = context
        self._open: list[Element] = []
        self._devices: list[_Device] = []
        self._platform = self._version = ""

    def read(self, text: str, first_line: int) -> list[Report]:
        parser: XMLPullParser[Element] = XMLPullParser(("start", "end"))
        number = first_line
        try:
            for number, line in enumerate(text.split("\n"), first_line):
                parser.feed(f"{line}\n")
                for event, *subject in parser.read_events():
                    if isinstance(element := subject[0], Element):
                        self._take(event, element, number)
            parser.close()
        except ParseError as error:
            cause = f"is broken: {ErrorString(error.code)}" if text.endswith(_END) else "is cut short"
            self._context.missed(f"the clpeak XML that begins on line {first_line} {cause}", number)
        namer = names.Devices()
        return [_report(device, namer) for device in self._devices]

    def _take(self, event: object, element: Element, line: int) -> None:
        if event == "start":
            self._start(element)
            return
        self._open.pop()
        try:
            result = _result(element, self._open[-1]) if self._devices and self._open else None
        except FormatError as error:
            self._context.missed(f"this clpeak result is left out: {error.cause}", line)
            return
        if result:
            result.version = self._version
            self._devices[-1].results.append(result)
            check_size(len(self._devices[-1].results), line)

    def _start(self, element: Element) -> None:
        self._open.append(element)
        if element.tag == "clpeak":
            self._version = element.get("clpeak_version", "")
        elif element.tag == "platform":
            self._platform = element.get("name", "")
        elif element.tag in ("device", "run"):
            self._devices.append(_Device(element, element.get("platform", self._platform)))


def _result(element: Element, parent: Element) -> Result | None:
    text = (element.text or "").strip()
    if len(element):
        return None
    if "unit" in element.attrib and element.tag != "metric":
        test, metric = element, ""
    elif "unit" in parent.attrib:
        test, metric = parent, names.metric_name(element.get("name", element.tag))
    else:
        return None
    benchmark = names.benchmark_name(test.get("name", test.tag))
    status = element.get("status", "ok" if text else "error")
    if status != "ok":
        return names.non_measurement(benchmark, metric, status, element.get("reason", "it gave no number"))
    if not re.fullmatch(printed.NUMBER, text):
        raise FormatError(f"{quoted(text)} is not a number")
    return names.measurement(
        benchmark, metric, element.get("unit") or test.attrib["unit"], printed.number(text)
    )


def _report(device: _Device, namer: names.Devices) -> Report:
    stated = device.element.attrib
    properties = {prop.get("name"): prop.get("value", "") for prop in device.element.findall("prop")}
    version = stated.get("driver") or stated.get("driver_version", "")
    report = Report(results=device.results, driver_version=version.strip(), exported=True)
    model = stated.get("device") or stated.get("name", "")
    return namer.name(
        report, model, stated.get("backend", ""), device.platform, properties.get("Backend", "")
    )
