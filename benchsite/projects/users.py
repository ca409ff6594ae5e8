from django.core.exceptions import ValidationError
from django.db import IntegrityError
from django.utils.crypto import get_random_string

from benchsite.projects.models import User


def create(name: str, superuser: bool = False) -> str:
    """Gives the new user's password."""
    user = User(username=name, is_superuser=superuser)
    user.full_clean(exclude=["password"])
    return reset_password(user)


def create_first_admin() -> str | None:
    """Gives the password of the superuser `admin`, if the site had no users and this call made it."""
    try:
        return None if User.objects.exists() else create("admin", superuser=True)
    except (ValidationError, IntegrityError):
        # Another host that started at the same moment has made it.
        return None


def reset_password(user: User) -> str:
    password = get_random_string(20)
    user.set_password(password)
    user.save()
    return password
