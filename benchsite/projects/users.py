from django.utils.crypto import get_random_string

from benchsite.projects.models import User


def create(name: str, superuser: bool = False) -> str:
    """Gives the new user's password."""
    user = User(username=name, is_superuser=superuser)
    user.full_clean(exclude=["password"])
    return reset_password(user)


def reset_password(user: User) -> str:
    password = get_random_string(20)
    user.set_password(password)
    user.save()
    return password
