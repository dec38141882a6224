"""`surefoot update`."""

from surefoot_base.errors import InputError
from surefoot_base.files import locked, refuse_overwriting


def update(ckpt_path: str, input: str, output: str, plans: str | None = None) -> None:
    """Give a policy what has happened since it last heard. It scores its plans, and refits when that is due.

    Args:
        ckpt_path: A policy for a task with time, or planners' habits.
        input: Rows like those of the history, features and outcomes alike. For habits, the routing task.
        output: The checkpoint to write. It may be the one that was read.
        plans: The plans that were used, if they are not the last that `decide` wrote.
    """
    from surefoot_base.checkpoints import read_checkpoint

    refuse_overwriting(output, input, plans, checkpoint=True)
    if read_checkpoint(ckpt_path)["surefoot"]["family"] == "habits":
        from surefoot.habits import update_habits

        if plans is not None:
            raise InputError(f"{ckpt_path}: holds planners' habits, which take no --plans.")
        with locked(output):
            print(update_habits(ckpt_path, input, output))
        return
    from surefoot.policy import load

    with locked(output):
        policy = load(ckpt_path)
        news = policy._update(input, plans)
        policy.save(output)
    print(f"{news}\n{policy._require_fitted().promise()}\nWrote {output}.")
