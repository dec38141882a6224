"""The settings of runs and sweeps that an earlier release began. They go on as they were, not with later defaults."""

from typing import Any

_BEFORE_THE_SETTING: dict[tuple[str, str], dict[str, Any]] = {
    ("data", "TableDataModule"): {"drop_outliers": False},
    ("data", "BrassAlloy"): {"held_out": 0},
    ("model", "Recipe"): {"patience": None},
}
"""For each class, the settings that were added later, with the values that say what it did until then."""


def upgraded_config(config: dict[str, Any]) -> dict[str, Any]:
    """The same config, changed in place if it is the `config.yaml` of an earlier release's run.

    Such a file lists every setting that its release had, down to the Trainer's rarest, so what it lacks tells its age.
    """
    if not isinstance(config.get("trainer"), dict) or "barebones" not in config["trainer"]:
        return config
    for (part, kind), settings in _BEFORE_THE_SETTING.items():
        given = config.get(part)
        if isinstance(given, dict) and str(given.get("class_path")).endswith(f".{kind}"):
            given["init_args"] = settings | (given.get("init_args") or {})
    return config


def options_to_resume(checkpoint: dict[str, Any]) -> list[str]:
    """The options that give a checkpoint the rows that it had, whichever config is used with it."""
    arguments = checkpoint.get("odece", {}).get("source", {}).get("arguments", {})
    return ["--data.drop_outliers=false"] if arguments.get("drop_outliers") is False else []


def as_first_signed(config: dict[str, Any]) -> dict[str, Any]:
    """A sweep's config, read as text, less what only says how runs went before there was such a setting.

    A sweep's signature is made of this, so that one from before then can still be taken up.
    """
    model = config.get("model")
    if isinstance(model, dict) and model.get("init_args", {}).get("patience") == "null":
        del model["init_args"]["patience"]
    return config
