"""Success seen task by task."""

from collections.abc import Collection
from math import comb, sqrt

MOST_K = 8


def pass_k(tasks: Collection[tuple[int, int]]) -> dict[str, float]:
    """From each task's (successes, trials): the chance that k trials of a task all succeed."""
    most = min(MOST_K, *(trials for _, trials in tasks)) if tasks else 0
    return {
        str(k): sum(comb(wins, k) / comb(trials, k) for wins, trials in tasks) / len(tasks) for k in range(1, most + 1)
    }


def clustered_error(tasks: Collection[tuple[int, int]]) -> float | None:
    """The standard error of success over tasks like these. It takes two tasks to say."""
    if len(tasks) < 2:
        return None
    total = sum(trials for _, trials in tasks)
    mean = sum(wins for wins, _ in tasks) / total
    return sqrt(sum((wins - mean * trials) ** 2 for wins, trials in tasks) * len(tasks) / (len(tasks) - 1)) / total
