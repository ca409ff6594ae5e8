from django.db import models


class Lease(models.Model):
    """The right to do one named piece of work, until it runs out."""

    name = models.CharField(max_length=100, primary_key=True)
    holder = models.CharField(max_length=32)
    until = models.DateTimeField()
