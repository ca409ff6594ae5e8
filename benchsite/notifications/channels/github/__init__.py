"""GitHub, where the site comments on pull requests and sets commit statuses."""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from django import forms

from benchsite.errors import InputError
from benchsite.notifications.channels.base import ChannelForm, ChannelKind
from benchsite.notifications.channels.github import api
from benchsite.notifications.messages.message import Message
from benchsite.notifications.models import OWNER_AND_NAME, Channel


class GitHubForm(ChannelForm):
    repository = forms.CharField(max_length=200, validators=[OWNER_AND_NAME], help_text="OWNER/NAME")
    secret = forms.CharField(
        label="Token",
        max_length=1000,
        widget=forms.PasswordInput({"autocomplete": "off"}),
        help_text="It needs write access to pull requests and commit statuses, and is never shown again.",
    )
    url = forms.CharField(
        label="API address",
        max_length=2000,
        required=False,
        help_text="Only for GitHub Enterprise, such as https://github.example.com/api/v3",
    )

    def __init__(self, data: Any, channel: Channel) -> None:
        super().__init__(data, channel)
        if channel.unreadable_credentials:
            self.fields["url"].required = True
            self.fields["url"].help_text = f"Give it again. For github.com it is {api.API}"
        elif channel.id:
            self.fields["secret"].required = False
            self.fields["secret"].help_text = "Leave this empty to keep it."
            self.fields["url"].help_text = f"Leave this empty to stay with {urlsplit(channel.url).hostname}."


class GitHub(ChannelKind):
    title = "GitHub"
    form = GitHubForm
    destination = ("repository", "url")
    spacing = 1
    answers_pull_requests = True

    def configure(self, channel: Channel, fields: Mapping[str, Any]) -> None:
        if channel.id and fields.get("url", channel.url) != channel.url:
            # Otherwise the stored token could be sent to any address, and so be read.
            channel.secret = ""
        if not fields.get("url", channel.encrypted_url):
            fields = {**fields, "url": api.API}
        super().configure(channel, fields)
        if not re.fullmatch(r"[!-~]+", channel.secret):
            raise InputError("give a GitHub token, also when the address changes", "secret")

    def send(self, channel: Channel, message: Message) -> None:
        api.send(channel, message)
