"""What the user's source says of each line: the statement there, its variables, and the loops around it."""

import ast
import linecache
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from types import CodeType, FrameType

Names = tuple[str, ...]


@dataclass(eq=False, frozen=True)
class Loop:
    line: int
    variables: Names  # those that a `for` sets at each turn, and that its body leaves alone


@dataclass(eq=False, frozen=True)
class Statement:
    """For a statement with a body, such as `if`, this is its head alone."""

    first: int
    last: int
    assigns: Names = ()
    reads: Names = ()
    loops: tuple[Loop, ...] = ()  # outermost first, and within the same function


class Source:
    """The text around one function. Code that was typed at a plain prompt has none."""

    def __init__(self, code: CodeType, file: str) -> None:
        linecache.checkcache(file)
        self.code, self.lines = code, linecache.getlines(file)
        self._by_line = _statements("".join(self.lines))
        self._by_instruction: dict[int, Statement] = {}  # Python is slow to work out a frame's line

    def running(self, frame: FrameType) -> Statement:
        statement = self._by_instruction.get(frame.f_lasti)
        if statement is None:
            line = frame.f_lineno or self.code.co_firstlineno
            statement = self._by_line.get(line) or Statement(line, line)
            self._by_instruction[frame.f_lasti] = statement
        return statement

    def text(self, first: int, last: int) -> str:
        """These lines as one, without a closing comment."""
        text = " ".join(line.partition("  #")[0].strip() for line in self.lines[first - 1 : last])
        return text or f"line {first}"


source_of = lru_cache(1024)(Source)


@lru_cache(64)
def _statements(text: str) -> dict[int, Statement]:
    try:
        tree: ast.AST = ast.parse(text)
    except SyntaxError:  # the file has been edited since Python read it
        return {}
    by_line: dict[int, Statement] = {}
    waiting: list[tuple[ast.AST, tuple[Loop, ...]]] = [(tree, ())]
    for node, loops in waiting:  # a body comes after its head, so wins a line that they share
        parts = list(ast.iter_child_nodes(node))
        body = [x for x in parts if isinstance(x, ast.stmt | ast.ExceptHandler | ast.match_case)]
        head = [x for x in parts if x not in body]
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            loops = ()
        elif isinstance(node, ast.For | ast.While):
            targets = _names([node.target], ast.Store) if isinstance(node, ast.For) else ()
            loops = (*loops, Loop(node.lineno, tuple(x for x in targets if x not in _names(body, ast.Store))))
        if isinstance(node, ast.stmt):
            last = max([node.lineno, *(getattr(x, "end_lineno", 0) for x in (head if body else [node]))])
            assigns = () if body else _names(head, ast.Store)
            statement = Statement(node.lineno, last, assigns, _names(head, ast.Load), loops)
            by_line |= dict.fromkeys(range(node.lineno, last + 1), statement)
        waiting += [(x, loops) for x in body]
    return by_line


def _names(trees: Iterable[ast.AST], use: type) -> Names:
    """The variables that are stored or loaded there. A comprehension's own variables are not counted."""
    parts = [x for tree in trees for x in ast.walk(tree)]
    own = {x for part in parts if isinstance(part, ast.comprehension) for x in ast.walk(part.target)}
    names = [x.id for x in parts if isinstance(x, ast.Name) and isinstance(x.ctx, use) and x not in own]
    return tuple(dict.fromkeys(names))
