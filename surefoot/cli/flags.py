"""Turns a verb's signature into flags, and a parser's complaints into short errors."""

import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from importlib import import_module

from jsonargparse import ArgumentError, ArgumentParser

from surefoot_base.errors import InputError, suggestion
from surefoot_base.shadowing import require_reachable

SHARES = ("risk", "confidence", "max_infeasibility", "familiarity", "share", "validation", "calibration", "test")
"""The options that take a share of the whole, which people also type as a percentage."""

_SHARE = re.compile(r"(\d*[.,]?\d+) ?(%?)")
_COMPLAINT = re.compile(
    r'Parser key "(?P<name>[\w.]+)": (?P<expected>(?:(?!Parser key ").)*?)(?:Got|Given) value: (?P<value>.*?)'
    r"(?: - Expected a|$)"
)
"""The innermost of the parser's nested complaints about a value's type."""
_CLASS_COMPLAINT = re.compile(r"Problem with given class_path '([^']+)': (.*?)(?: - Expected a|$)")
_KINDS = {
    "float": "a plain number, such as 0.05 or 1500",
    "int": "a whole number, such as 1500",
    "bool": "true or false",
    "str": "text",
    "list": "a list, such as [1, 2]",
}


def call_verb(verb: str, arguments: Sequence[str]) -> None:
    """Parse the flags of a verb's function, and call it. Its module may name `POSITIONAL` parameters."""
    module = import_module(f"surefoot.cli.verbs.{verb}")
    function = getattr(module, verb)
    parser = ArgumentParser(prog=f"surefoot {verb}", exit_on_error=False, allow_abbrev=False)
    parser.add_function_arguments(function, as_positional=getattr(module, "POSITIONAL", False))
    try:
        options = parser.parse_args(with_plain_shares(arguments))
    except ArgumentError as error:
        raise short_error(error, parser._option_string_actions) from error
    function(**parser.instantiate(options))


def with_plain_shares(arguments: Sequence[str]) -> list[str]:
    """The arguments, with a share such as `--risk 5%`, `--risk 5 %` or `--risk=0,05` written as `--risk=0.05`."""
    words: list[str] = []
    for word in arguments:
        option, _, value = (words[-1] if words else "").partition("=")
        if _takes_a_share(option) and not word.startswith("-") and (not value or word == "%"):
            words[-1] = f"{option}={value}{word}"
        else:
            words.append(word)
    return [_plain_share(word) for word in words]


def _takes_a_share(option: str) -> bool:
    return option.startswith("--") and option.removeprefix("--").rpartition(".")[2] in SHARES


def _plain_share(word: str) -> str:
    option, _, value = word.partition("=")
    share = _SHARE.fullmatch(value)
    # Without a percent sign, only a comma after a zero is surely a decimal point: `--data.test 1,000` is a count.
    if not (_takes_a_share(option) and share and (share[2] or value.startswith("0,"))):
        return word
    number = Decimal(share[1].replace(",", "."))
    return f"{option}={float(number / 100 if share[2] else number)}"


def short_error(error: Exception, options: Iterable[str]) -> InputError:
    """The parser's message as one sentence, with the nearest option if one was not recognised."""
    require_reachable(str(error))
    message = " ".join(str(error).split())
    if (complaint := _COMPLAINT.search(message)) and (expected := _expected(complaint["expected"])):
        return InputError(f"{complaint['name']} must be {expected}, not {complaint['value']!r}.")
    if about_class := _CLASS_COMPLAINT.findall(message):
        return InputError("{}: {}.".format(*about_class[-1]))
    unknown = re.search(r"[Uu]nrecognized arguments: ([^\s=]+)", message)
    return InputError(message + ("." + suggestion(unknown[1], options) if unknown else ""))


def _expected(complaint: str) -> str:
    """In plain words, the types that a complaint says were expected. It is empty if they have no plain name."""
    kinds = [words for kind, words in _KINDS.items() if f"Expected a <class '{kind}'>" in complaint]
    choices = re.findall(r"Expected a typing\.Literal\[(.*?)\]", complaint)
    return ", or ".join(dict.fromkeys([*kinds, *(f"one of {listed}" for listed in choices)]))
