"""Searches each agent's history and everyone's, and makes one change of a step that several agents share."""

from typing import NamedTuple

import numpy as np

from ledgerpress.figures.changes.search import Step, as_slide, as_step, steps_in
from ledgerpress.figures.changes.stretch import LASTING, Move, Stretch
from ledgerpress.figures.timeline import Results, Timeline
from ledgerpress.scan.columns import Column, distinct_values, starts_anew

MOST_CHANGES = 200
# With fewer results than this, no order of them could be beyond chance.
_FEWEST_RESULTS = 10
_NEARBY_RESULTS = 20_000
_JOINING_P_VALUE = 0.01
_JOINING_SHARE = 1 / 3


class SharedStep(NamedTuple):
    step: Step
    agents: list[int]


class AgentIndex:
    """Finds some agents' items in a stretch of time, without a pass over everyone's."""

    def __init__(self, agents: Column, moments: Column, length: int) -> None:
        keys = agents.astype(np.int64) * length + moments
        self._order = np.argsort(keys, kind="stable").astype(np.int32)
        self._keys, self._length = keys[self._order], length

    def positions(self, agents: list[int], start: int, end: int) -> Column:
        """Returns the items' positions in ascending order."""
        bounds = np.searchsorted(self._keys, np.array(agents)[:, None] * self._length + [start, end])
        return np.sort(np.concatenate([self._order[low:high] for low, high in bounds.tolist()]))


def _move(results: Results, at: int) -> Move:
    stretch = Stretch(results)
    return stretch.move(stretch.place_of(at))


def _coincide(one: Step, other: Step) -> bool:
    """Whether two agents' changes could be the same event."""
    if one.sign != other.sign or not other.start < one.at < other.end:
        return False
    pair = (one, other)
    # A slide may look like a step of uncertain date, but a clear slide and a sharp step are two events.
    if any(step.is_sharp for step in pair) and any(step.is_clear_slide for step in pair):
        return False
    # Where a date is in doubt, so much overlaps that the sizes must be alike too.
    smaller, larger = sorted(abs(step.points) for step in pair)
    if not (one.is_sharp and other.is_sharp) and smaller < larger * _JOINING_SHARE:
        return False
    return one.earliest <= other.latest + 1 and other.earliest <= one.latest + 1


class _History:
    def __init__(self, timeline: Timeline) -> None:
        self._results, self._length = timeline.results, len(timeline)
        self._agent_of_cell = timeline.cells.agent
        agents = self._agent_of_cell[self._results.cell]
        self._index = AgentIndex(agents, self._results.moment, self._length)
        self._sizes = np.bincount(agents)
        # In order of name, as the cells are.
        in_order = self._agent_of_cell[starts_anew(self._agent_of_cell)].tolist()
        self._agents = [code for code in in_order if code < len(self._sizes)]
        self._own: dict[int, list[Step]] = {}

    def _of(self, agents: list[int], start: int, end: int) -> Results:
        return self._results.where(self._index.positions(agents, start, end))

    def _steps(self) -> list[SharedStep]:
        """Returns each agent's own steps, and those that show only when the other agents are pooled."""
        searched = [agent for agent in self._agents if self._sizes[agent] >= _FEWEST_RESULTS]
        # Half of the false alarms that a site may have go to its agents, and half to the pool.
        series = len(searched) * (2 if len(self._agents) > 1 else 1)
        for agent in searched:
            if steps := steps_in(self._of([agent], 0, self._length), series, self._length):
                self._own[agent] = steps
        found = [SharedStep(step, [agent]) for agent, steps in self._own.items() for step in steps]
        quiet = [agent for agent in self._agents if self._sizes[agent] and agent not in self._own]
        if len(quiet) > 1:
            pool = self._of(quiet, 0, self._length) if self._own else self._results
            found += [self._narrowed(step, pool) for step in steps_in(pool, 2, self._length)]
        return found

    def _narrowed(self, step: Step, pool: Results) -> SharedStep:
        """Puts a step of the pooled agents down to the one that moved most, if the others hardly moved."""
        pool = pool.between(step.start, step.end)
        agents = self._agent_of_cell[pool.cell]
        whole = Stretch(pool)
        after = whole.deviations * (whole.compared.moment >= step.at)
        pulls = np.bincount(self._agent_of_cell[whole.compared.cell], after, agents.max() + 1) * step.sign
        top = max(
            (agent for agent in self._agents if agent < len(pulls)), key=lambda a: round(float(pulls[a]), 6)
        )
        own, others = (_move(pool.where(part), step.at) for part in (agents == top, agents != top))
        if others.p_value > _JOINING_P_VALUE and others.points * step.sign < abs(own.points) * _JOINING_SHARE:
            return SharedStep(step._replace(points=own.points), [top])
        return SharedStep(step, distinct_values(agents).tolist())

    def _followers(self, step: Step, agents: list[int]) -> list[int]:
        """Returns the other agents, if together they moved with these, though each too faintly to tell."""
        moments = self._results.moment
        middle = int(np.searchsorted(moments, step.at))
        reach = len(moments) if step.is_slide else _NEARBY_RESULTS
        start = max(step.start, int(moments[max(0, middle - reach)]))
        end = min(step.end, int(moments[min(len(moments) - 1, middle + reach)]) + 1)
        is_free = np.ones(len(self._sizes), bool)
        is_free[agents] = False
        for agent, steps in self._own.items():
            is_free[agent] &= not any(step.start < own.at < step.end for own in steps)
        nearby = self._results.between(start, end)
        others = nearby.where(is_free[self._agent_of_cell[nearby.cell]])
        points, p_value = _move(others, step.at)
        has_followed = p_value < _JOINING_P_VALUE and points / step.points >= _JOINING_SHARE
        return distinct_values(self._agent_of_cell[others.cell]).tolist() if has_followed else []

    def _as_one(self, group: list[SharedStep]) -> SharedStep:
        """Joins coinciding steps, of which the first is the clearest, and dates them on all their results."""
        step = group[0].step._replace(
            start=max(one.step.start for one in group), end=min(one.step.end for one in group)
        )
        agents = sorted({agent for one in group for agent in one.agents})
        agents += self._followers(step, agents)
        if len(agents) > len(group[0].agents):
            stretch = Stretch(self._of(agents, step.start, step.end))
            cut, score = stretch.best_cut(1 if not step.start else LASTING, step.sign)
            if score > 0:
                window = (step.start, step.end, Move(step.points, step.p_value))
                slide = None if step.is_sharp else as_slide(stretch, [cut], *window)
                step = slide or as_step(stretch, cut, *window)
        return SharedStep(step, agents)

    def shared_steps(self) -> tuple[list[SharedStep], int]:
        waiting = sorted(self._steps(), key=lambda one: (one.step.p_value, one.step.at))
        groups: list[list[SharedStep]] = []
        while waiting and len(groups) < MOST_CHANGES:
            first, *others = waiting
            groups.append([first, *(one for one in others if _coincide(first.step, one.step))])
            waiting = [one for one in others if not _coincide(first.step, one.step)]
        return list(map(self._as_one, groups)), len(waiting)


def shared_steps(timeline: Timeline) -> tuple[list[SharedStep], int]:
    """Returns the clearest changes, and how many more steps of single agents there were."""
    if len(timeline) <= LASTING or not len(timeline.results.cell):
        return [], 0
    return _History(timeline).shared_steps()
