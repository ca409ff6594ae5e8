"""A typed client of the REST API. It needs no Django. Its replies are types of `benchsite.contract`."""

from benchsite.client.connection import ApiError
from benchsite.client.project import Client

__all__ = ["ApiError", "Client"]
