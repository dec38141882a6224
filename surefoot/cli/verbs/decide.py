"""`surefoot decide`."""

import sys
from collections import Counter

from surefoot_base.errors import counted
from surefoot_base.files import refuse_overwriting, refuse_overwriting_by_plans

NO_PLAN = 3
"""The exit status if an instance has no plan."""


def decide(
    ckpt_path: str,
    input: str,
    output: str,
    time_limit: float | None = None,
    threads: int | None = None,
    fallback: bool = True,
    explain: bool = False,
    risk: float | None = None,
    model: str | None = None,
) -> None:
    """Write a plan for each instance of a table: its status, its objective and each variable.

    Args:
        ckpt_path: The trained policy. It is left as it is. With time, its plans are kept beside it for `update`.
        input: A table with the feature columns and the known ones, and any state and measured outcomes.
        output: The CSV file to write.
        time_limit: Seconds that the solver may spend on an instance. By default, as in training.
        threads: By default, one for each core.
        fallback: Where the margin leaves no plan, give the safest one that exists, with the status `relaxed`.
        explain: Add each unknown's forecast, and each uncertain row's margin.
        risk: What if the risk were this? Such plans are not remembered.
        model: What if the model were this LP or MPS file? Such plans are not remembered.
    """
    import numpy as np

    from odece.policies.timed import TimedPolicy
    from surefoot.policy import load

    refuse_overwriting(output, ckpt_path, input, model, checkpoint=False)
    policy = load(ckpt_path, time_limit=time_limit, threads=threads)
    refuse_overwriting_by_plans(output, *policy._files())
    policy = policy if model is None else policy.with_model(model)
    plans, fitted = policy._plans(input, fallback, explain, risk), policy._require_fitted()
    plans.write(output)
    is_what_if = risk is not None or model is not None
    if isinstance(fitted, TimedPolicy) and not is_what_if:
        fitted.remember_beside(ckpt_path)
    endings = Counter(plans.columns["status"].tolist())
    counts = ", ".join(f"{count} {ending}" for ending, count in endings.most_common())
    print(f"Wrote {counted(endings.total(), 'plan')} to {output}: {counts}.")
    print(
        "This is a what-if: its risk is an estimate, and its plans are not remembered."
        if is_what_if
        else fitted.promise()
    )
    if lacking := int(np.isnan(plans.columns["objective"]).sum()):
        hint = "" if fallback else " Without `--fallback false`, it gives the safest plan that exists."
        print(f"error: there is no plan for {counted(lacking, 'instance')}.{hint}", file=sys.stderr)
        sys.exit(NO_PLAN)
