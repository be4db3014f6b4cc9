"""The task graph of one pass, in which a chunk is not loaded until the sums have nearly reached it.

Left alone, Dask gives each idle thread another chunk to load, until most of the array is in memory. The
waiting is part of the graph, so it also holds when Dask repeats the tasks of a lost worker.
"""

from collections.abc import Callable, Sequence
from typing import Any
from uuid import uuid4

from dask.delayed import Delayed
from dask.task_spec import Alias, Task, TaskRef
from dask.typing import Key
from dask.utils import key_split


def running_totals(
    add: Callable[..., object], job: Delayed, chunks: Sequence[Delayed], n_lanes: int, n_held: int
) -> list[Delayed]:
    """Deal the chunks to lanes, and fold each lane with `total = add(job, total, chunk)`, from None.

    A lane holds at most `n_held` chunks at a time. The chunks must share one graph.
    """
    graph = _Graph({**chunks[0].dask, **job.dask})
    totals: list[TaskRef] = []
    signals: list[TaskRef] = []  # each says that a total is done, without keeping it in memory

    def back(refs: list[TaskRef], n_turns: int) -> TaskRef | None:
        """The same lane's, that many turns ago."""
        return refs[-n_turns * n_lanes] if len(refs) >= n_turns * n_lanes else None

    for chunk in chunks:
        loaded = graph.held_back(chunk.key, until=back(signals, n_held))
        step = Task(None, add, TaskRef(job.key), back(totals, 1), loaded)
        # Until its signal has run, the earlier total cannot be dropped.
        totals.append(graph.add("add-chunk", _after, back(signals, 1), step))
        signals.append(graph.add("chunk-added", _after, totals[-1], None))
    return [Delayed(total.key, graph.tasks) for total in totals[-n_lanes:]]


def _after(awaited: object, result: object) -> object:
    return result


class _Graph:
    """The user's tasks, and ours. Theirs are copied, never changed: another computation may share them."""

    def __init__(self, tasks: dict[Key, Any]) -> None:
        self.tasks = tasks
        self._token = uuid4().hex
        self._copies: dict[Key, Key] = {}

    def add(self, name: str, function: Callable[..., object], *arguments: object) -> TaskRef:
        key = self._reserve(name)
        self.tasks[key] = Task(key, function, *arguments)
        return TaskRef(key)

    def held_back(self, wanted: Key, until: TaskRef | None) -> TaskRef:
        """The same result, by tasks that wait. One that an earlier chunk also needs still runs only once."""
        found = []
        pending = [wanted]
        while pending:
            task = self.tasks.get(key := pending.pop())
            # Anything else is data, or a shuffle's barrier, which the scheduler finds by its name.
            if key not in self._copies and isinstance(task, Task | Alias) and not task.block_fusion:
                self._copies[key] = self._reserve(key_split(key))
                found.append((self._copies[key], task))
                pending += task.dependencies
        for copy, task in found:
            renamed: dict[Key, Any] = {key: self._copies.get(key, key) for key in task.dependencies}
            self.tasks[copy] = Task(copy, _after, until, task.substitute(renamed))
        return TaskRef(self._copies.get(wanted, wanted))

    def _reserve(self, name: str) -> Key:
        key = f"{name}-{self._token}", len(self.tasks)
        self.tasks[key] = None
        return key
