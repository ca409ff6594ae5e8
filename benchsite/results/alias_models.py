"""What merges leave behind, so that old names and ids keep working."""

from django.db import models

from benchsite.projects.models import Project


class MachineAlias(models.Model):
    """A machine's former name, which uploads may still use. No machine has it meanwhile."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="machine_aliases", db_index=False)
    name = models.CharField(max_length=200)
    machine = models.ForeignKey("results.Machine", models.CASCADE, related_name="aliases")

    class Meta:
        verbose_name_plural = "machine aliases"
        constraints = [models.UniqueConstraint(fields=["project", "name"], name="one_alias_per_machine_name")]

    def __str__(self) -> str:
        return self.name


class DriverAlias(models.Model):
    """Two names of one driver. A run under either continues the device's testbed of the other."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="driver_aliases", db_index=False)
    old = models.CharField(max_length=200)
    new = models.CharField(max_length=200)

    class Meta:
        verbose_name_plural = "driver aliases"
        constraints = [models.UniqueConstraint(fields=["project", "old"], name="one_alias_per_driver_name")]

    def __str__(self) -> str:
        return f"{self.old} is now {self.new}"


class SeriesAlias(models.Model):
    """Keeps the id of a series resolving after it was merged into another."""

    id = models.IntegerField(primary_key=True)
    series = models.ForeignKey("results.Series", models.CASCADE, related_name="aliases")

    class Meta:
        verbose_name_plural = "series aliases"

    def __str__(self) -> str:
        return f"series {self.id}"


class BenchmarkAlias(models.Model):
    """Each side is a benchmark's name, or each is one case: an object of benchmark, params and metric."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="benchmark_aliases")
    old = models.JSONField()
    new = models.JSONField()

    class Meta:
        verbose_name_plural = "benchmark aliases"

    def __str__(self) -> str:
        return f"{self.old} is now {self.new}"
