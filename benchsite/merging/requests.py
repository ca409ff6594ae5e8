"""What a merge is asked with. Names obey the limits of the run document."""

from typing import Annotated

from msgspec import Meta

from benchsite.results.names.identity import Case
from benchsite.runs import limits
from benchsite.runs.document import BenchmarkName, Label, Name, Part, Scalar


class MachineRequest(Part):
    old: Name
    new: Name
    dry_run: bool = False
    force: bool = False


class DriverRequest(MachineRequest):
    pass


class OneCase(Part):
    benchmark: BenchmarkName
    params: Annotated[dict[Name, Scalar], Meta(max_length=limits.PARAMS)] = {}
    metric: Label = ""

    @property
    def case(self) -> Case:
        return Case.of(self.benchmark, self.params, self.metric)


class BenchmarkRequest(Part):
    old: BenchmarkName | OneCase
    new: BenchmarkName | OneCase
    dry_run: bool = False
