"""From a suite's entries to victims and attacks."""

import inspect
import json
import pkgutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any, Generic, TypeVar

import torch
from pydantic import TypeAdapter, ValidationError

from attacks.catalogue import ATTACKS
from attacks.contract.attack import Attack
from benchmark.suites.plugins import Plugin, load_plugin
from benchmark.suites.suite import AttackerEntry, MethodEntry
from graphs.errors import UserError, unknown
from search_spaces.builtin import builtin_space
from search_spaces.space import Space
from victims.catalogue import VICTIMS
from victims.options import Options
from victims.recipe import Victim

T = TypeVar("T", bound=Options)


@dataclass(frozen=True)
class Method(Generic[T]):
    """A victim or an attack, set up for one task and dataset."""

    name: str
    label: str  # the name, with what sets this variant apart
    instance: T
    plugin: Plugin | None
    space: Space | None = None  # for an attack that is tuned
    entry: Mapping[str, Any] = field(default_factory=dict)  # the name and options, as a suite states them

    @property
    def plugins(self) -> tuple[Plugin, ...]:
        return (self.plugin,) if self.plugin else ()


def victims_of(entry: MethodEntry, task: str, dataset: str, folder: Path) -> Iterator[Method[Victim]]:
    name, found, plugin = _find("victim", entry.name, VICTIMS, folder)
    where = f"victim {name}"
    if plugin:
        from victims.modules.own import own_victim

        if not issubclass(found, torch.nn.Module):
            raise UserError(f"{entry.name} is not a torch.nn.Module")
        for options in _swept(entry.model_extra or {}, {}):
            victim = own_victim(found, options, task=task, folder=folder, where=where)
            yield Method(name, _label(entry, name, options), victim, plugin)
        return
    cls = found.for_task(task)
    if task not in cls.tasks:
        raise UserError(f"{where} is for {' and '.join(cls.tasks)}, and the suite's task is {task}")
    for options in _options(entry, cls, where):
        victim = cls.parse(options, where, dataset)
        yield Method(name, _label(entry, name, _telling(victim, options)), victim, None)


def attacks_of(
    entry: AttackerEntry, task: str, dataset: str, folder: Path, tune_if_possible: bool = False
) -> Iterator[Method[Attack]]:
    name, found, plugin = _find("attacker", entry.name, ATTACKS, folder)
    if not issubclass(found, Attack):
        raise UserError(f"{entry.name} is not a subclass of attacks.Attack")
    cls, where = found.for_task(task), f"attacker {name}"
    if inspect.isabstract(cls):
        raise UserError(f"{entry.name} must define {' and '.join(cls.__abstractmethods__)}")
    for options in _options(entry, cls, where):
        attack, space = cls.parse(options, where, dataset), None
        declared = cls.space if plugin else builtin_space(name, task, attack)
        # An option that the entry states is fixed.
        free = {option: values for option, values in declared.items() if option not in options}
        if task in cls.tasks and (entry.tuned or (tune_if_possible and free)):
            dimensions = {**(free if entry.space is None else entry.space), **entry.narrow}
            space = Space.parse(dimensions, attack, f"{where}: space")
        label = _label(entry, name, _telling(attack, options), tuned=entry.tuned or space is not None)
        yield Method(name, label, attack, plugin, space, {"name": entry.name, **options})


def _find(
    kind: str, name: str, catalogue: Mapping[str, tuple[str, str]], folder: Path
) -> tuple[str, Any, Plugin | None]:
    if ":" in name:
        found, plugin = load_plugin(name, folder)
        return found.__name__, found, plugin
    if name.endswith(".py"):
        raise UserError(f"{kind} {name}: name the class too, as {name}:Class")
    if name.lower() not in catalogue:
        raise unknown(kind, name, catalogue)
    return name.lower(), pkgutil.resolve_name(catalogue[name.lower()][0]), None


def _options(entry: MethodEntry, cls: type[Options], where: str) -> Iterator[dict[str, Any]]:
    given, known = entry.model_extra or {}, {*cls.model_fields, *type(entry).model_fields} - {"name"}
    for option in sorted(given.keys() - known):  # the nearest match may be `label` or `tuned`
        raise UserError(f"{where}: {unknown('option', option, known)}")
    return _swept(given, cls.model_fields)


def _swept(given: Mapping[str, Any], fields: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """Each combination of the options' values. A list is a sweep, unless the option itself takes that list."""

    def values(option: str, value: Any) -> list[Any]:
        if not isinstance(value, list) or not value:
            return [value]
        try:
            return [TypeAdapter(fields[option].annotation).validate_python(value)]
        except (KeyError, ValidationError):
            return value

    return (dict(zip(given, chosen, strict=True)) for chosen in product(*map(values, given, given.values())))


def _telling(instance: Options, given: Mapping[str, Any]) -> dict[str, Any]:
    """The given options, but for those that only repeat a default that holds on every dataset."""
    cls, values = type(instance), instance.model_dump(mode="json")
    preset = {option for options in cls.presets.values() for option in options}
    return {
        option: values[option]
        for option in given
        if option in preset or getattr(instance, option) != cls.model_fields[option].default
    }


def _label(entry: MethodEntry, name: str, options: Mapping[str, Any], tuned: bool = False) -> str:
    if entry.label:  # the user's own label needs only what a sweep varies
        given = entry.model_extra or {}
        name, tuned = entry.label, False
        options = {option: value for option, value in options.items() if isinstance(given[option], list)}
    marks = [
        f"{option}={value if isinstance(value, str) else json.dumps(value, default=str)}"
        for option, value in sorted(options.items())
    ] + ["tuned"] * tuned
    return f"{name}({', '.join(marks)})" if marks else name
