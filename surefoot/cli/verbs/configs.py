"""`surefoot configs`."""

from pathlib import Path

from surefoot.cli.packaged_configs import packaged_config, packaged_configs
from surefoot_base.errors import InputError, require
from surefoot_base.files import read_text, write_text


def configs(copy: str | None = None, output: str | None = None) -> None:
    """List the packaged configs, or copy one out to edit.

    Args:
        copy: The config to copy, such as configs/table.yaml.
        output: The new file. By default, one of the same name in the working folder.
    """
    if copy is None:
        require(output is None, "output", output, "left out unless there is a --copy")
        listed = packaged_configs()
        width = max(map(len, listed))
        for name, path in listed.items():
            print(f"{name:<{width}}  {read_text(path).splitlines()[0].removeprefix('# ')}")
        return
    source = packaged_config(copy)
    target = Path(output or source.name)
    if target.exists():
        raise InputError(f"{target}: exists already. Choose another --output.")
    write_text(target, read_text(source))
    print(f"Wrote {target}.")
