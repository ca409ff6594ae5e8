"""What programs rely on, as sets of short facts that a later release may add to but not take from."""

import importlib
import inspect
import pkgutil

import click

from benchsite import contract
from benchsite.cli import main as site_command
from benchsite_collector.cli import main as collector_command

MODULES = ["benchsite.client", "benchsite.formats", "benchsite.runs", "benchsite.stats", "benchsite_kernels"]


def command_facts():
    def walk(name, command):
        yield name
        for place, argument in enumerate(one for one in command.params if isinstance(one, click.Argument)):
            yield f"{name} argument {place + 1}"
            if argument.nargs == -1:
                yield f"{name} argument {place + 1} takes many"
        for option in command.params:
            if isinstance(option, click.Option) and not option.hidden:
                for flag in (*option.opts, *option.secondary_opts):
                    yield f"{name} {flag}{'' if option.is_flag else ' VALUE'}"
                    yield from (f"{name} {flag} {choice}" for choice in getattr(option.type, "choices", ()))
        needed = sum(one.required for one in command.params)
        yield from (f"{name} needs at most {count}" for count in range(needed, 4))
        for inner_name, inner in getattr(command, "commands", {}).items():
            yield from walk(f"{name} {inner_name}", inner)

    return {*walk("benchsite", site_command), *walk("benchsite-collector", collector_command)}


def _contract_facts():
    for found in pkgutil.iter_modules(contract.__path__, "benchsite.contract."):
        for name, thing in vars(importlib.import_module(found.name)).items():
            if not name.startswith("_") and getattr(thing, "__module__", None) == found.name:
                yield f"{found.name}.{name}"
                fields = getattr(thing, "__struct_fields__", None) or getattr(thing, "__annotations__", ())
                yield from (f"{found.name}.{name}.{field}" for field in fields)


def python_facts():
    def walk(name, thing):
        yield name
        if inspect.isfunction(thing) or (inspect.isclass(thing) and not issubclass(thing, Exception)):
            for place, one in enumerate(inspect.signature(thing).parameters.values()):
                yield f"{name}({one.name})"
                if one.kind == one.POSITIONAL_OR_KEYWORD:
                    yield f"{name}({one.name}) at {place}"
                if one.default is not one.empty:
                    yield f"{name}({one.name}) is optional"
        for inner_name, inner in vars(thing).items() if inspect.isclass(thing) else ():
            if not inner_name.startswith("_"):
                yield from walk(f"{name}.{inner_name}", inner)

    modules = map(importlib.import_module, MODULES)
    return set(_contract_facts()) | {
        fact
        for one in modules
        for name in one.__all__
        for fact in walk(f"{one.__name__}.{name}", getattr(one, name))
    }


def _parts(document, name, schema):
    """The schema and all those inside it, each with the way to it."""
    while "$ref" in schema:
        schema = document["components"]["schemas"][schema["$ref"].rpartition("/")[2]]
    yield name, schema
    inside = [(f"{name} .{field}", inner) for field, inner in schema.get("properties", {}).items()]
    inside += [(f"{name} []", schema.get(key)) for key in ("items", "additionalProperties")]
    inside += [(name, inner) for key in ("anyOf", "oneOf", "allOf") for inner in schema.get(key, [])]
    for inner_name, inner in inside:
        if isinstance(inner, dict):
            yield from _parts(document, inner_name, inner)


def _schemas(document):
    """Those of each operation, with whether the client writes it. Parameters are the fields of one."""
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            name, parameters = f"{method.upper()} {path}", operation.get("parameters", [])
            required = [one["name"] for one in parameters if one.get("required")]
            yield (
                name,
                {"properties": {one["name"]: one["schema"] for one in parameters}, "required": required},
                True,
            )
            for part, body in {"body": operation.get("requestBody", {}), **operation["responses"]}.items():
                for media, content in body.get("content", {}).items():
                    yield f"{name} {part} {media}", content["schema"], part == "body"


def api_facts(document):
    """Two sets: what the API offers, and each input that it insists on, with what that is part of."""
    offered, demanded = set(), set()
    for whole_name, whole, is_input in _schemas(document):
        for name, schema in _parts(document, whole_name, whole):
            kinds = schema.get("type", [])
            offered |= {name, *(f"{name} = {value}" for value in schema.get("enum", []))}
            offered |= {f"{name} is {kind}" for kind in ([kinds] if isinstance(kinds, str) else kinds)}
            demanded |= {(name, field) for field in schema.get("required", []) if is_input}
    return offered, demanded


def api_breaks(old, new):
    (offered, demanded), (now_offered, now_demanded) = api_facts(old), api_facts(new)
    newly_needed = {f"{name} now needs {field}" for name, field in now_demanded - demanded if name in offered}
    return sorted(offered - now_offered | newly_needed)
