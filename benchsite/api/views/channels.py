from typing import Any

from rest_framework import serializers, status
from rest_framework.request import Request
from rest_framework.response import Response

from benchsite.api.base import ProjectView, Strict, patterns
from benchsite.notifications import outbox
from benchsite.notifications.models import Channel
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
            *("id", "kind", "name", "to", "url", "secret", "destination", "last_error"),
            *("kinds", "benchmarks", "devices", "least_percent", "digest", "digest_hour"),
        ]
        read_only_fields = ["last_error"]
        extra_kwargs = {"url": {"write_only": True}, "secret": {"write_only": True}}


def _channel_json(channel: Channel) -> dict[str, Any]:
    return dict(ChannelFields(channel).data)


class Channels(ProjectView):
    def get(self, request: Request, slug: str) -> Response:
        return self.page(self.project.channels.all(), ["id"], _channel_json)

    def post(self, request: Request, slug: str) -> Response:
        channel = Channel(project=self.project)
        new_secret = save_channel(channel, self.valid(ChannelFields))
        return Response(
            _channel_json(channel) | ({"secret": new_secret} if new_secret else {}), status.HTTP_201_CREATED
        )


class OneChannel(ProjectView):
    def get(self, request: Request, slug: str, channel_id: int) -> Response:
        channel = self.project.channels.get(id=channel_id)
        recent = channel.deliveries.order_by("-id").values(
            "id", "kind", "alert", "state", "attempts", "error", "created_at", "finished_at"
        )
        return Response(_channel_json(channel) | {"deliveries": list(recent[:20])})

    def patch(self, request: Request, slug: str, channel_id: int) -> Response:
        channel = self.project.channels.get(id=channel_id)
        save_channel(channel, self.valid(ChannelFields, channel))
        return Response(_channel_json(channel))

    def delete(self, request: Request, slug: str, channel_id: int) -> Response:
        self.project.channels.get(id=channel_id).delete()
        return Response(status=status.HTTP_204_NO_CONTENT)


class ChannelTest(ProjectView):
    def post(self, request: Request, slug: str, channel_id: int) -> Response:
        delivery = outbox.queue_test(self.project.channels.get(id=channel_id))
        return Response({"delivery": delivery.id}, status.HTTP_202_ACCEPTED)
