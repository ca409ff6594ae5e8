from typing import Any

from msgspec import Struct
from rest_framework import serializers, status
from rest_framework.request import Request
from rest_framework.response import Response

from benchsite.api.base import ProjectView, Strict, patterns
from benchsite.api.schema import page_of, route
from benchsite.contract.queries import Paged
from benchsite.notifications import outbox
from benchsite.notifications.models import Channel, Delivery
from benchsite.notifications.setup import save_channel
from benchsite.regressions.models import Kind


class ChannelFields(Strict, serializers.ModelSerializer[Channel]):
    to = serializers.ListField(child=serializers.EmailField(), max_length=100, required=False)
    kinds = serializers.ListField(child=serializers.ChoiceField(Kind.values), max_length=10, required=False)
    benchmarks = patterns()
    devices = patterns()

    class Meta:
        model = Channel
        fields = [
            *("id", "kind", "name", "to", "url", "secret", "repository", "destination", "last_error"),
            *("kinds", "benchmarks", "devices", "least_percent", "digest", "digest_hour"),
        ]
        read_only_fields = ["last_error"]
        extra_kwargs = {"url": {"write_only": True}, "secret": {"write_only": True}}


class NewChannel(ChannelFields):
    """A webhook's `secret` is given here once, if the site made it."""

    class Meta(ChannelFields.Meta):
        extra_kwargs = {"url": {"write_only": True}}


class DeliveryFields(serializers.ModelSerializer[Delivery]):
    class Meta:
        model = Delivery
        fields = [
            "id",
            "kind",
            "alert",
            "state",
            "pull_request",
            "attempts",
            "error",
            "created_at",
            "finished_at",
        ]


class ChannelDetail(ChannelFields):
    deliveries = DeliveryFields(many=True, read_only=True)

    class Meta(ChannelFields.Meta):
        fields = [*ChannelFields.Meta.fields, "deliveries"]


class Queued(Struct):
    delivery: int


def _channel_json(channel: Channel) -> dict[str, Any]:
    return dict(ChannelFields(channel).data)


class Channels(ProjectView):
    @route("List the channels", query=Paged, reply=page_of(ChannelFields))
    def get(self, request: Request, slug: str) -> Response:
        return self.page(self.project.channels.order_by("id"), self.asked(Paged), _channel_json)

    @route("Add a channel", body=ChannelFields, reply=NewChannel, statuses=(201,))
    def post(self, request: Request, slug: str) -> Response:
        channel = Channel(project=self.project)
        new_secret = save_channel(channel, self.valid(ChannelFields))
        return Response(
            _channel_json(channel) | ({"secret": new_secret} if new_secret else {}), status.HTTP_201_CREATED
        )


class OneChannel(ProjectView):
    @route("Read a channel, with its last 20 deliveries", reply=ChannelDetail)
    def get(self, request: Request, slug: str, channel_id: int) -> Response:
        channel = self.project.channels.get(id=channel_id)
        recent = DeliveryFields(channel.deliveries.order_by("-id")[:20], many=True)
        return Response(_channel_json(channel) | {"deliveries": list(recent.data)})

    @route("Change a channel", body=ChannelFields, reply=ChannelFields)
    def patch(self, request: Request, slug: str, channel_id: int) -> Response:
        channel = self.project.channels.get(id=channel_id)
        save_channel(channel, self.valid(ChannelFields, channel))
        return Response(_channel_json(channel))

    @route("Remove a channel", statuses=(204,))
    def delete(self, request: Request, slug: str, channel_id: int) -> Response:
        self.project.channels.get(id=channel_id).delete()
        return Response(status=status.HTTP_204_NO_CONTENT)


class ChannelTest(ProjectView):
    @route("Send a test message", reply=Queued, statuses=(202,))
    def post(self, request: Request, slug: str, channel_id: int) -> Response:
        delivery = outbox.queue_test(self.project.channels.get(id=channel_id))
        return Response(Queued(delivery.id), status.HTTP_202_ACCEPTED)
