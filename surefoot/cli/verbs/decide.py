"""`surefoot decide`."""

from collections import Counter

from surefoot_base.errors import counted
from surefoot_base.files import refuse_overwriting


def decide(
    ckpt_path: str,
    input: str,
    output: str,
    time_limit: float | None = None,
    threads: int | None = None,
    fallback: bool = False,
    explain: bool = False,
) -> None:
    """Write a decision for each instance of a table: its status, its objective and each variable.

    Args:
        ckpt_path: The trained model, best after `surefoot calibrate` or, with time, `surefoot update`.
        input: A table with the feature columns and the known ones.
        output: The CSV file to write.
        time_limit: Seconds that the solver may spend on an instance. By default, as in training.
        threads: By default, one for each core.
        fallback: Where the margin leaves no plan, give the safest one that exists, with the status `relaxed`.
        explain: Add each unknown's forecast, and each uncertain row's margin.
    """
    import odece

    refuse_overwriting(output, ckpt_path, input)
    decider = odece.load(ckpt_path, time_limit, threads)
    plans = decider.plans(decider.read(input), fallback, explain)
    plans.write(output)
    endings = Counter(plans.columns["status"].tolist())
    counts = ", ".join(f"{count} {ending}" for ending, count in endings.most_common())
    print(f"Wrote {counted(endings.total(), 'decision')} to {output}: {counts}.")
    if endings["infeasible"] and not fallback:
        print("`--fallback true` gives the safest plan that exists, where the margin leaves none.")
    print(decider.promise())
