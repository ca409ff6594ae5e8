"""Finding declarations, in this package and in users' own files."""

import importlib
import pkgutil
import runpy
from collections.abc import Mapping
from pathlib import Path

import benchsite_kernels
from benchsite_kernels.harness.declaration import Benchmark


def built_in() -> list[Benchmark]:
    found = pkgutil.walk_packages(benchsite_kernels.__path__, f"{benchsite_kernels.__name__}.")
    modules = [importlib.import_module(module.name) for module in found if ".harness" not in module.name]
    return [declaration for module in modules for declaration in _declared_in(vars(module))]


def from_file(path: Path) -> list[Benchmark]:
    # Unlike an import, this uses no cached bytecode, which could be that of another revision of the file.
    declarations = _declared_in(runpy.run_path(str(path.absolute())))
    if not declarations:
        raise ValueError("no function in it is marked with @benchmark")
    return declarations


def _declared_in(namespace: Mapping[str, object]) -> list[Benchmark]:
    return [value for value in namespace.values() if isinstance(value, Benchmark)]
