"""Projects, tokens, users and members. Each secret is the last line of stdout, for scripts."""

import os
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click
from django.core.exceptions import ValidationError
from django.db import transaction

from benchsite.cli.support import find_project, ready_site, say
from benchsite.errors import InputError

if TYPE_CHECKING:
    from benchsite.projects.models import Project, User

project = click.Group("project", help="Manage projects.")
token = click.Group("token", help="Create, list and revoke API tokens.")
user = click.Group("user", help="Create and deactivate users, and reset their passwords.")
member = click.Group("member", help="Say who is in a project.")

_ROLES = click.Choice(["viewer", "maintainer", "admin"])


@contextmanager
def _editing() -> Iterator[None]:
    with _refusing(), transaction.atomic():
        yield


@contextmanager
def _refusing() -> Iterator[None]:
    ready_site()
    try:
        yield
    except ValidationError as error:
        field, problems = next(iter(error.message_dict.items()))
        raise click.ClickException(f"{field}: {problems[0]}") from None
    except InputError as error:
        raise click.ClickException(str(error)) from None


def _user(name: str) -> "User":
    from benchsite.projects import accounts

    if found := accounts.named(name):
        return found
    raise click.ClickException(f"there is no user {name}; `benchsite user create` makes one")


@project.command("create")
@click.argument("slug")
@click.option("--public", is_flag=True, help="Let anyone read it without logging in.")
@click.option("--name", help="The name on its pages. Default: the slug.")
@click.option("--default-branch", default="main", show_default=True)
def create_project(slug: str, public: bool, name: str | None, default_branch: str) -> None:
    """Create a project and print its admin token."""
    with _editing():
        from benchsite.projects import tokens
        from benchsite.projects.models import Project

        created = Project(slug=slug, name=name or slug, public=public, default_branch=default_branch)
        created.full_clean()
        created.save()
        _, secret = tokens.issue(created, "admin", "first")
    click.echo(f"Created the project {slug}. Its admin token is shown only now:\n{secret}")


@project.command("rename")
@click.argument("slug")
@click.argument("new")
def rename_project(slug: str, new: str) -> None:
    """Change a project's slug. The old one keeps working until another project takes it."""
    with _editing():
        from benchsite.projects import slugs

        slugs.change(find_project(slug), new)
    click.echo(f"The slug of {slug} is now {new}.")


@token.command("create")
@click.argument("slug")
@click.option("--scope", type=click.Choice(["read", "upload", "admin"]), default="upload", show_default=True)
@click.option("--name", default="", help="What it is for, such as a machine's name.")
@click.option("--days", type=click.IntRange(1), help="Until it expires. Default: never.")
def create_token(slug: str, scope: str, name: str, days: int | None) -> None:
    """Create a token for a project and print it."""
    with _editing():
        from benchsite.projects import tokens

        _, secret = tokens.issue(find_project(slug), scope, name, tokens.expiry(days))
    click.echo(f"A new {scope} token for {slug}, shown only now:\n{secret}")


@token.command("list")
@click.argument("slug")
def list_tokens(slug: str) -> None:
    """Print how each token begins, its scope, its end, its name and who made it."""
    ready_site()
    for one in find_project(slug).tokens.select_related("created_by").order_by("id"):
        end = "revoked" if one.revoked_at else one.expires_at.date() if one.expires_at else "never"
        say(f"{one.prefix}  {one.scope:6}  {end!s:10}  {one.name!r}  made by {one.maker}")


@token.command("revoke")
@click.argument("slug")
@click.argument("start", required=False)
@click.option("--created-by", metavar="USER", help="Revoke every token that this user made.")
def revoke_token(slug: str, start: str | None, created_by: str | None) -> None:
    """Revoke the token that begins with START, as `token list` shows it."""
    if start is not None and created_by is None:
        _revoke_one(slug, start)
    elif start is None and created_by is not None:
        _revoke_made_by(slug, created_by)
    else:
        raise click.UsageError("give either START or --created-by")


def _revoke_made_by(slug: str, name: str) -> None:
    with _editing():
        from benchsite.projects import tokens

        count = tokens.revoke_made_by(find_project(slug), name)
    click.echo(f"Revoked {count} of the tokens of {slug}: all that {name} made and that still worked.")


def _revoke_one(slug: str, start: str) -> None:
    with _editing():
        from benchsite.projects import tokens

        found = list(find_project(slug).tokens.filter(prefix=start[: tokens.PREFIX_LENGTH]))
        if len(found) != 1:
            raise click.ClickException(f"{len(found)} tokens of {slug} begin so; see `benchsite token list`")
        tokens.revoke(found[0])
    click.echo(f"Revoked {found[0].prefix}.")


@user.command("create")
@click.argument("name")
@click.option("--superuser", is_flag=True, help="Make it an admin of every project.")
def create_user(name: str, superuser: bool) -> None:
    """Create a user and print its password."""
    with _editing():
        from benchsite.projects import accounts

        password = accounts.create(name, superuser)
    click.echo(f"Created the user {name}, with this password:\n{password}")


@user.command("reset")
@click.argument("name")
def reset_password(name: str) -> None:
    """Give a user a new password and print it."""
    with _editing():
        from benchsite.projects import accounts

        password = accounts.reset_password(_user(name))
    click.echo(f"The new password of {name}:\n{password}")


@user.command("email")
@click.argument("name")
@click.argument("address")
def set_address(name: str, address: str) -> None:
    """Set a user's email address, without asking them to confirm it. An empty one takes it away."""
    with _editing():
        from benchsite.projects import addresses

        found = _user(name)
        found.email = address
        found.clean_fields(exclude=["username", "password"])
        addresses.set_confirmed(found, address)
    say(f"The address of {name} is now {address or 'none'}.")


@user.command("deactivate")
@click.argument("name")
def deactivate_user(name: str) -> None:
    """Log a user out, and stop their logins and emails. Their roles and their past work stay."""
    with _editing():
        from benchsite.projects import accounts
        from benchsite.projects.models import Project

        accounts.set_active(found := _user(name), False)
    click.echo(f"{found} is deactivated.")
    for one in Project.objects.filter(tokens__created_by=found).distinct():
        _offer_to_revoke(one, found.username)


@user.command("activate")
@click.argument("name")
def activate_user(name: str) -> None:
    """Let a deactivated user log in again."""
    with _editing():
        from benchsite.projects import accounts

        accounts.set_active(_user(name), True)
    click.echo(f"{name} is activated.")


@member.command("invite")
@click.argument("slug")
@click.argument("address")
@click.option("--role", type=_ROLES, default="viewer", show_default=True)
def invite_member(slug: str, address: str, role: str) -> None:
    """Email someone a link with which they can join a project."""
    # No transaction, which on SQLite would hold up the site for as long as the mail server takes.
    with _refusing():
        from benchsite.projects import invitations

        if not os.environ.get("BENCHSITE_BASE_URL"):
            raise click.ClickException("set BENCHSITE_BASE_URL, with which the link begins")
        invitations.invite(find_project(slug), address, role)
    say(f"An invitation was sent to {address}.")


@member.command("add")
@click.argument("slug")
@click.argument("name")
@click.option("--role", type=_ROLES, help="Default: a member's present role, or else viewer.")
def add_member(slug: str, name: str, role: str | None) -> None:
    """Add a user to a project, or change their role."""
    with _editing():
        from benchsite.projects import accounts

        of, name = find_project(slug), _user(name).username
        present = of.memberships.filter(user__username=name).values_list("role", flat=True).first()
        membership = accounts.set_role(of, name, role or present or "viewer")
    click.echo(f"{name} is now {membership.role} of {slug}.")
    _offer_to_revoke(find_project(slug), name)


@member.command("remove")
@click.argument("slug")
@click.argument("name")
@click.option("--revoke-tokens", is_flag=True, help="Also revoke the tokens that they made.")
def remove_member(slug: str, name: str, revoke_tokens: bool) -> None:
    """Take a user out of a project."""
    with _editing():
        from benchsite.projects import accounts

        of, name = find_project(slug), _user(name).username
        if of.memberships.filter(user__username=name).exists():
            accounts.remove(of, name)
    click.echo(f"{name} is not a member of {slug} now.")
    if revoke_tokens:
        _revoke_made_by(slug, name)
    _offer_to_revoke(find_project(slug), name)


def _offer_to_revoke(of: "Project", name: str) -> None:
    from benchsite.projects import tokens

    if count := tokens.left_by_former_admins(of).get(name):
        command = shlex.join(["benchsite", "token", "revoke", of.slug, "--created-by", name])
        click.echo(f"Tokens that {name} made and that still work: {count}. To revoke them:\n{command}")
