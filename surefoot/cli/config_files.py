"""How Lightning's verbs read their configs: in any encoding, and with short errors."""

import re
from contextlib import chdir
from pathlib import Path
from typing import Any

import yaml
from jsonargparse import Namespace
from lightning.pytorch.cli import LightningArgumentParser
from omegaconf.errors import GrammarParseError, OmegaConfBaseException

from datamodules.readers.mappings import read_mapping
from surefoot.cli.references import require_few_references
from surefoot_base.errors import InputError
from surefoot_base.migrations.runs import upgraded_config


class ConfigParser(LightningArgumentParser):
    """Reads a config as we read every YAML file. The parser's own reader knows only the system's encoding."""

    def parse_path(self, path: Any, *args: Any, **options: Any) -> Namespace:
        text = yaml.safe_dump(upgraded_config(read_mapping(path)), sort_keys=False)
        # A config may name further configs, which lie beside it.
        with chdir(Path(path).parent):
            return self.parse_string(text, Path(path).name, *args, **options)

    def dump(self, namespace: Namespace, *args: Any, **options: Any) -> str:
        """The parser dumps all configs and options as one just before it resolves their references."""
        require_few_references(namespace.as_dict())
        return super().dump(namespace, *args, **options)


def reference_error(error: OmegaConfBaseException) -> InputError:
    """Explain a `${...}` that cannot be resolved, by the option that holds it."""
    option = str(error.full_key).partition(".")[2].replace("init_args.", "")
    cause = str(error).splitlines()[0]
    if missing := re.match(r"Interpolation key '\.*(.*?)' not found", cause):
        cause = f"there is no setting {missing[1]!r}"
    elif isinstance(error, GrammarParseError):
        cause = "it is not of the form ${name}"
    return InputError(f"The ${{...}} in the setting {option} cannot be resolved: {cause}.")
