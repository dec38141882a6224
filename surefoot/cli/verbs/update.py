"""`surefoot update`."""

from surefoot_base.files import refuse_overwriting


def update(ckpt_path: str, input: str, output: str) -> None:
    """Give a model what has happened since it last heard. It moves its margin, and refits when that is due.

    Args:
        ckpt_path: A model of a task with time, or of planners' habits.
        input: Rows like those of the history, features and outcomes alike. For habits, the routing task.
        output: The checkpoint to write. It may be the one that was read.
    """
    from surefoot_base.checkpoints import read_checkpoint

    refuse_overwriting(output, input)
    if read_checkpoint(ckpt_path)["surefoot"]["family"] == "habits":
        from surefoot.habits import update_habits

        print(update_habits(ckpt_path, input, output))
        return
    import odece

    decider = odece.load(ckpt_path)
    news = decider.update(input)
    decider.save(output)
    print(f"{news}\n{decider.promise()}\nWrote {output}.")
