"""Turns a verb's signature into flags, and a parser's complaints into short errors."""

import re
from collections.abc import Iterable, Sequence
from importlib import import_module

from jsonargparse import ArgumentError, ArgumentParser

from surefoot_base.errors import InputError, suggestion
from surefoot_base.shadowing import require_reachable


def call_verb(verb: str, arguments: Sequence[str]) -> None:
    """Parse the flags of a verb's function, and call it. Its module may name `POSITIONAL` parameters."""
    module = import_module(f"surefoot.cli.verbs.{verb}")
    function = getattr(module, verb)
    parser = ArgumentParser(prog=f"surefoot {verb}", exit_on_error=False, allow_abbrev=False)
    parser.add_function_arguments(function, as_positional=getattr(module, "POSITIONAL", False))
    try:
        options = parser.parse_args(list(arguments))
    except ArgumentError as error:
        raise short_error(error, parser._option_string_actions) from error
    function(**parser.instantiate(options))


def short_error(error: Exception, options: Iterable[str]) -> InputError:
    """The parser's message on one line, with the nearest option if one was not recognised."""
    require_reachable(str(error))
    message = " ".join(str(error).split())
    unknown = re.search(r"[Uu]nrecognized arguments: ([^\s=]+)", message)
    return InputError(message + ("." + suggestion(unknown[1], options) if unknown else ""))
