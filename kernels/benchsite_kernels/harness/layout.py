"""How a kernel that streams through memory spreads over a device."""

from dataclasses import dataclass

from benchsite_kernels.harness.bench import Bench


@dataclass(frozen=True)
class Layout:
    """A work-group covers one contiguous block: `steps` rows of `group` vectors of `width` numbers."""

    width: int
    group: int
    steps: int

    @property
    def block(self) -> int:
        return self.width * self.group * self.steps

    @property
    def defines(self) -> dict[str, int]:
        return {"WIDTH": self.width, "GROUP": self.group, "STEPS": self.steps}

    def groups(self, elements: int) -> int:
        return -(-elements // self.block)

    def items(self, elements: int) -> int:
        return self.groups(elements) * self.group


def streaming(bench: Bench, gpu_steps: int = 1, gpu_group: int = 256) -> Layout:
    """The layout that suits the device: neighbouring 16 bytes on a GPU, one long run for a CPU core."""
    if bench.is_cpu:
        return Layout(width=16, group=1, steps=1024)
    return Layout(width=4, group=bench.fitted(gpu_group)[0], steps=gpu_steps)
