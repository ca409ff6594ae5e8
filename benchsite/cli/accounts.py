"""Projects, tokens, users and members. Each secret is the last line of stdout, for scripts."""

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

project = click.Group("project", help="Create projects.")
token = click.Group("token", help="Create, list and revoke API tokens.")
user = click.Group("user", help="Create users and reset their passwords.")
member = click.Group("member", help="Say who is in a project.")


@contextmanager
def _editing() -> Iterator[None]:
    ready_site()
    try:
        with transaction.atomic():
            yield
    except ValidationError as error:
        field, problems = next(iter(error.message_dict.items()))
        raise click.ClickException(f"{field}: {problems[0]}") from None
    except InputError as error:
        raise click.ClickException(str(error)) from None


def _user(name: str) -> "User":
    from benchsite.projects.models import User

    if found := User.objects.filter(username=name).first():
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


@member.command("add")
@click.argument("slug")
@click.argument("name")
@click.option(
    "--role", type=click.Choice(["viewer", "maintainer", "admin"]), default="viewer", show_default=True
)
def add_member(slug: str, name: str, role: str) -> None:
    """Add a user to a project, or change their role."""
    with _editing():
        find_project(slug).memberships.update_or_create(user=_user(name), defaults={"role": role})
    click.echo(f"{name} is now {role} of {slug}.")
    _offer_to_revoke(find_project(slug), name)


@member.command("remove")
@click.argument("slug")
@click.argument("name")
@click.option("--revoke-tokens", is_flag=True, help="Also revoke the tokens that they made.")
def remove_member(slug: str, name: str, revoke_tokens: bool) -> None:
    """Take a user out of a project."""
    with _editing():
        find_project(slug).memberships.filter(user=_user(name)).delete()
    click.echo(f"{name} is not a member of {slug} now.")
    if revoke_tokens:
        _revoke_made_by(slug, name)
    _offer_to_revoke(find_project(slug), name)


def _offer_to_revoke(of: "Project", name: str) -> None:
    from benchsite.projects import tokens

    if count := tokens.left_by_former_admins(of).get(name):
        command = shlex.join(["benchsite", "token", "revoke", of.slug, "--created-by", name])
        click.echo(f"Tokens that {name} made and that still work: {count}. To revoke them:\n{command}")
