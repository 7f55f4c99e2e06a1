"""Counts the steps that a backtracking search takes, because `re` itself can only be timed.

It walks the tree that `re` parses from a pattern, and tries the same choices in the same order.
"""

from re import _compiler, _parser
from re import _constants as op


class CountingSearch:
    def __init__(self, pattern):
        self._tree = _parser.parse(pattern.pattern, pattern.flags)
        self._leaves = {}

    def run(self, text):
        """Returns the spans that `finditer` gives, and the number of characters and anchors tested."""
        self._text, self._steps = text, 0
        spans, start = [], 0
        while start <= len(text):
            end = self._first_end(self._tree.data, start, self._tree.state.flags)
            if end is not None:
                spans.append((start, end))
            start = max(end or 0, start + 1)
        return spans, self._steps

    def _first_end(self, nodes, at, flags):
        return next(self._ends(nodes, at, flags), None)

    def _ends(self, nodes, at, flags):
        """Yields each position at which a sequence of nodes can end, in the order that `re` tries them."""
        if not nodes:
            yield at
            return
        for middle in self._node_ends(nodes[0], at, flags):
            yield from self._ends(nodes[1:], middle, flags)

    def _node_ends(self, node, at, flags):
        kind, argument = node
        if kind is op.BRANCH:
            for branch in argument[1]:
                yield from self._ends(branch.data, at, flags)
        elif kind is op.SUBPATTERN:
            _, added, removed, body = argument
            yield from self._ends(body.data, at, (flags | added) & ~removed)
        elif kind in (op.ASSERT, op.ASSERT_NOT):
            direction, body = argument
            start = at if direction > 0 else at - body.getwidth()[0]
            if (start >= 0 and self._first_end(body.data, start, flags) is not None) == (kind is op.ASSERT):
                yield at
        elif kind in (op.MAX_REPEAT, op.MIN_REPEAT):
            yield from self._repeat_ends(*argument, at, flags, is_lazy=kind is op.MIN_REPEAT)
        elif kind is op.POSSESSIVE_REPEAT:
            end = next(self._repeat_ends(*argument, at, flags, is_lazy=False), None)
            yield from [] if end is None else [end]
        else:
            self._steps += 1
            if match := self._leaf(node, flags).match(self._text, at):
                yield match.end()

    def _repeat_ends(self, least, most, body, at, flags, *, is_lazy):
        # A list stands in for recursion, which a long run would exhaust.
        def choices(position, count):
            return self._ends(body.data, position, flags) if count < most else iter(())

        stack = [(at, choices(at, 0))]
        if is_lazy and least == 0:
            yield at
        while stack:
            position, further = stack[-1]
            end = next(further, None)
            if end is None:
                stack.pop()
                if not is_lazy and len(stack) >= least:
                    yield position
            elif end > position:
                if is_lazy and len(stack) >= least:
                    yield end
                stack.append((end, choices(end, len(stack))))

    def _leaf(self, node, flags):
        key = id(node), flags
        if key not in self._leaves:
            state = _parser.State()
            state.flags = flags
            self._leaves[key] = _compiler.compile(_parser.SubPattern(state, [node]))
        return self._leaves[key]
