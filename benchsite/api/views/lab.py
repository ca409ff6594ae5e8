from rest_framework.request import Request
from rest_framework.response import Response

from benchsite.api.base import ProjectView
from benchsite.api.schema import route
from benchsite.contract.charts import Roofline
from benchsite.contract.queries import Paged, TestbedPage
from benchsite.contract.results import LabMachine, Page, Testbed, TestbedDetail
from benchsite.projects.access import Right
from benchsite.reports.records import machine_reply, testbed_details, testbed_reply
from benchsite.reports.roofline import rooflines
from benchsite.results.search import find_testbeds


class Machines(ProjectView):
    needs = {"GET": Right.READ}

    @route("List machines and their devices", query=Paged, reply=Page[LabMachine])
    def get(self, request: Request, slug: str) -> Response:
        machines = self.project.machines.prefetch_related("aliases", "devices").order_by("name")
        return self.page(machines, self.asked(Paged), machine_reply)


class Testbeds(ProjectView):
    needs = {"GET": Right.READ}

    @route("List each device, driver and variant that has run", query=TestbedPage, reply=Page[Testbed])
    def get(self, request: Request, slug: str) -> Response:
        asked = self.asked(TestbedPage)
        found = find_testbeds(self.project, asked).select_related("overall")
        return self.page(found.order_by("id"), asked, testbed_reply)


class OneTestbed(ProjectView):
    needs = {"GET": Right.READ}

    @route("Read a testbed's overall trend and driver history", reply=TestbedDetail)
    def get(self, request: Request, slug: str, testbed_id: int) -> Response:
        return Response(testbed_details([find_testbeds(self.project, {}).get(id=testbed_id)])[0])


class TestbedRoofline(ProjectView):
    needs = {"GET": Right.READ}

    @route("Read a testbed's roofline, from the full suite's newest results", reply=Roofline)
    def get(self, request: Request, slug: str, testbed_id: int) -> Response:
        return Response(rooflines([find_testbeds(self.project, {}).get(id=testbed_id)])[0])
