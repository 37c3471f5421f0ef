"""Which of a run's checkpoints to keep."""

from collections.abc import Collection


def surplus_steps(steps: list[int], most: int, protected: Collection[int]) -> list[int]:
    """Those to delete so that `most` unprotected ones are left, spread evenly over the run.

    `steps` rise, and the first and the last always stay.
    """
    kept, surplus = list(steps), []
    while sum(step not in protected for step in kept) > most:
        gaps = [
            (after - before, step)
            for before, step, after in zip(kept, kept[1:], kept[2:], strict=False)
            if step not in protected
        ]
        if not gaps:
            break
        _, step = min(gaps)
        kept.remove(step)
        surplus.append(step)
    return surplus
