from typing import TypedDict

from rest_framework import serializers, status
from rest_framework.request import Request
from rest_framework.response import Response

from benchsite.api.base import ProjectView, Strict
from benchsite.api.schema import page_of, route
from benchsite.contract.queries import Paged
from benchsite.projects import accounts
from benchsite.projects.models import Membership


class Member(Strict):
    username = serializers.CharField(max_length=150)
    role = serializers.ChoiceField(Membership.Role.values)


class Removal(TypedDict, total=False):
    revoke_tokens: bool


def _member_json(membership: Membership) -> dict[str, str]:
    return {"username": membership.user.username, "role": membership.role}


class Members(ProjectView):
    @route("List the members", query=Paged, reply=page_of(Member))
    def get(self, request: Request, slug: str) -> Response:
        listed = self.project.memberships.select_related("user").order_by("id")
        return self.page(listed, self.params(Paged), _member_json)

    @route("Add a user to the project, or change their role", body=Member, reply=Member)
    def post(self, request: Request, slug: str) -> Response:
        return Response(_member_json(accounts.set_role(self.project, **self.valid(Member))))


class OneMember(ProjectView):
    @route(
        "Take a user out of the project, and if asked revoke the tokens they made",
        query=Removal,
        statuses=(204,),
    )
    def delete(self, request: Request, slug: str, username: str) -> Response:
        accounts.remove(self.project, username, **self.params(Removal))
        return Response(status=status.HTTP_204_NO_CONTENT)
