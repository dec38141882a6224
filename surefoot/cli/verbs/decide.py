"""`surefoot decide`."""

import math
from collections import Counter

from surefoot_base.errors import InputError
from surefoot_base.files import refuse_overwriting
from surefoot_base.spreadsheets import write_csv


def decide(
    ckpt_path: str, input: str, output: str, time_limit: float | None = None, threads: int | None = None
) -> None:
    """Write a decision for each row of a table: its status, its objective and each variable.

    Args:
        ckpt_path: The trained model, best after `surefoot calibrate`.
        input: A table with the feature columns and the known ones.
        output: The CSV file to write.
        time_limit: Seconds that SCIP may spend on a row. By default, as in training.
        threads: By default, one for each core.
    """
    import odece

    refuse_overwriting(output, ckpt_path, input)
    decider = odece.load(ckpt_path, time_limit, threads)
    if clashes := {"status", "objective"} & set(decider.module.problem.variables):
        raise InputError(f"The model's variable {clashes.pop()!r} has the name of an output column. Rename it.")
    variables, x, objective, status = decider.decide(input)
    rows = ([ending, *map(_plain, [value, *point])] for ending, value, point in zip(status, objective, x, strict=True))
    write_csv(output, ["status", "objective", *variables], rows)
    counts = ", ".join(f"{count} {ending}" for ending, count in Counter(status.tolist()).most_common())
    print(f"Wrote {len(status)} decisions to {output}: {counts}.")
    if certificate := decider.certificate:
        print(
            f"The model is certified for an infeasibility of at most {100 * certificate.max_infeasibility:g}%, with "
            f"{100 * certificate.confidence:g}% confidence, on instances like those it was calibrated on."
        )
    else:
        print("The model's risk is not certified. `surefoot calibrate` does that.")


def _plain(value: float) -> float | int | None:
    """Twelve digits hide the solver's rounding noise, and lie far inside its tolerance."""
    return None if math.isnan(value) else int(value) if value == round(value) else float(f"{value:.12g}")
