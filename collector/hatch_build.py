"""Adds the packages that the collector shares with the site to its wheel and its source archive."""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class SharedPackages(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        for name in self.config["shared"]:
            # A source archive holds them beside this file, and the repository one folder up.
            source = root / name if (root / name).exists() else root.parent / name
            target = name if self.target_name == "sdist" else name.removeprefix("kernels/")
            build_data["force_include"][str(source)] = target
