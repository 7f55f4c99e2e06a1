"""Describes the installed version's commands and Python names, so that two versions can be compared."""

import dataclasses
import inspect

import click

import ledgerpress
from ledgerpress.cli import main


def _options_of(command):
    return {
        flag: {
            "takes_value": not option.is_flag,
            "repeats": option.multiple,
            "choices": sorted(getattr(option.type, "choices", ())),
        }
        for option in command.params
        if isinstance(option, click.Option)
        for flag in [*option.opts, *option.secondary_opts]
    }


def command_line():
    """The options of each command. Those that go before the command are under the empty name."""
    context = click.Context(main)
    commands = {name: main.get_command(context, name) for name in main.list_commands(context)}
    return {name: _options_of(command) for name, command in ({"": main} | commands).items()}


def _parameters_of(function):
    return {
        name: {
            "position": None if parameter.kind is parameter.KEYWORD_ONLY else position,
            "default": None if parameter.default is parameter.empty else repr(parameter.default),
        }
        for position, (name, parameter) in enumerate(inspect.signature(function).parameters.items())
    }


def _described(value):
    if inspect.isfunction(value):
        return {"parameters": _parameters_of(value)}
    if not inspect.isclass(value):
        return {}
    if issubclass(value, BaseException):
        return {"bases": [base.__name__ for base in value.__mro__]}
    fields = [field.name for field in dataclasses.fields(value)] if dataclasses.is_dataclass(value) else []
    return {"attributes": sorted({name for name in [*dir(value), *fields] if not name.startswith("_")})}


def python_names():
    """Each exported name, with a function's parameters, an error's bases or a class's attributes."""
    return {name: _described(getattr(ledgerpress, name)) for name in ledgerpress.__all__}
