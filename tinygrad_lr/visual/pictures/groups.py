"""A graph as groups within groups. Any group can be folded into one box.

The best groups are the user's own: calls of modules and, in a recording, calls of functions, loops,
their turns, and statements. Where those leave many loose nodes, a group ends at each activation and
at each fork, which is a node with several users. So a neuron is a group even if no class says so.
"""

import bisect
import os
import textwrap
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from ...engine.node import Node
from ...nn.activations import is_activation
from ...nn.module import Module
from ...recording.scopes import Scope
from ..graph import Graph
from ..numbers import plural

MOST_LOOSE, MOST_PARTS = 12, 24  # in one group
LONGEST_TITLE = 70  # letters
KINDS = (
    "module",
    "call",
    "turn",
    "loop",
    "statement",
)  # if two cover the same nodes, the first gives the title


@dataclass(eq=False)
class Group:
    kind: str  # one of KINDS, or "unit", "layer" or "run"
    title: str
    nodes: list[Node]  # all the results within, oldest first
    family: Any = None  # groups of one family, such as the calls of one class, are opened together
    modules: list[Module] = field(default_factory=list)
    parts: list["Group | Node"] = field(default_factory=list)

    def inner(self) -> list["Group"]:
        return [part for part in self.parts if isinstance(part, Group)]

    def within(self) -> Iterator["Group"]:
        """Every group inside this one."""
        waiting = self.inner()
        for group in waiting:
            yield group
            waiting += group.inner()


def nodes_of(part: Group | Node) -> list[Node]:
    return part.nodes if isinstance(part, Group) else [part]


def group(graph: Graph) -> Group:
    """The whole graph."""
    whole = Group("run", graph.names[graph.root], graph.results)
    groups = _users_groups(graph)
    waiting = sorted(groups, key=lambda span: (span.start, -span.stop), reverse=True)
    around = [(whole, len(graph.results))]  # the groups that we are in, and where each stops
    for position, node in enumerate(graph.results):
        while around[-1][1] <= position:
            around.pop()
        while waiting and waiting[-1].start == position:
            span = waiting.pop()
            around[-1][0].parts.append(groups[span])
            around.append((groups[span], span.stop))
        around[-1][0].parts.append(node)
    _number_repeats([x for x in whole.within() if x.kind in ("module", "call")])
    for found in [whole, *whole.within()]:
        _divide(graph, found)
    return whole


def _users_groups(graph: Graph) -> dict[range, Group]:
    """Each made an unbroken span of `graph.results`, and is keyed by that.

    If two made the same nodes, as a layer of one neuron does, the inner one gives the title.
    """
    indices, found = [node.index for node in graph.results], list[tuple[range, Group]]()
    for module, start, end in reversed(graph.module_calls):
        span = range(bisect.bisect(indices, start), bisect.bisect(indices, end))
        title = f"{graph.names.of_object(module)}: {type(module).__name__}"
        found.append((span, Group("module", title, [], type(module), [module])))
    spans = _spans_of_scopes(graph)
    # A statement that calls layers or functions is better seen as those.
    callers = {scope.parent for scope in spans}
    for span, _ in found:
        ends = [graph.scopes.get(graph.results[position]) for position in (span.start, span.stop - 1)]
        callers.add(ends[0] if ends[0] is ends[1] else None)
    for scope, span in spans.items():
        if (
            scope.parent
            and 1 < len(span) < len(indices)
            and not (scope.kind == "statement" and scope in callers)
        ):
            found.append((span, Group(scope.kind, _title(graph, scope), [], (scope.source, scope.first))))
    groups: dict[range, Group] = {}
    for span, new in sorted(found, key=lambda pair: KINDS.index(pair[1].kind)):
        if span in groups:
            groups[span].modules += new.modules
        else:
            groups[span], new.nodes = new, graph.results[span.start : span.stop]
    return groups


def _spans_of_scopes(graph: Graph) -> dict[Scope, range]:
    """Where two begin together, the inner one comes first."""
    spans: dict[Scope, range] = {}
    for position, node in enumerate(graph.results):
        for scope in graph.scopes[node].outwards() if node in graph.scopes else ():
            spans[scope] = range(spans[scope].start if scope in spans else position, position + 1)
    return spans


def _title(graph: Graph, scope: Scope) -> str:
    if scope.kind == "turn":
        return str(scope.subject)
    if scope.kind != "call":
        line = scope.source.text(scope.first, scope.last).removesuffix(":").removeprefix("return ")
        return textwrap.shorten(line, LONGEST_TITLE, placeholder=" ...")
    function, owner = scope.source.code.co_name, graph.names.of_object(scope.subject)
    if scope.subject is not None and function in ("__call__", "forward"):
        return f"{owner}: {type(scope.subject).__name__}"
    return f"{owner}.{function}()" if owner else f"{function}()"


def _number_repeats(groups: list[Group]) -> None:
    totals, seen = Counter(x.title for x in groups), Counter[str]()
    for x in sorted(groups, key=lambda x: x.nodes[0].index):
        if totals[x.title] > 1:
            seen[x.title] += 1
            x.title += f" #{seen[x.title]}"


def _divide(graph: Graph, whole: Group) -> None:
    """Gather a group's parts into fewer, if it has many."""
    if len(whole.parts) - len(whole.inner()) > MOST_LOOSE:
        whole.parts = _layers(graph, _units(graph, whole))
    for found in [whole, *(x for x in whole.within() if x.kind in ("unit", "layer"))]:
        while len(found.parts) > MOST_PARTS:
            found.parts = [_run(graph, found.parts[i : i + 10]) for i in range(0, len(found.parts), 10)]


def _units(graph: Graph, whole: Group) -> list[Group | Node]:
    """A loose node joins its one user, unless it is an activation."""
    loose = [part for part in whole.parts if isinstance(part, Node)]
    ends: dict[Node, Node] = {}
    for node in reversed(loose):
        users = graph.users[node]
        ends[node] = (
            ends[users[0]] if len(users) == 1 and users[0] in ends and not is_activation(node) else node
        )
    members: dict[Node, list[Node]] = {}
    for node in loose:
        members.setdefault(ends[node], []).append(node)
    parts: list[Group | Node] = [*whole.inner()]
    for end, nodes in members.items():
        is_unit = 1 < len(nodes) < len(whole.nodes)
        parts += (
            [Group("unit", _unit_title(graph, nodes), nodes, end.op, parts=[*nodes])] if is_unit else nodes
        )
    return sorted(parts, key=lambda part: nodes_of(part)[-1].index)


def _unit_title(graph: Graph, nodes: list[Node]) -> str:
    """A neuron is known by the object that holds its weights, or else by its output."""
    assert nodes[-1].op
    weights = {x for node in nodes for x in graph.sources[node] if not x.op and x.requires_grad}
    owners = {graph.names[x].rpartition(".")[0] for x in weights} - {""}
    if len(owners) == 1 and not nodes[-1].ndim and is_activation(nodes[-1]):
        return f"{owners.pop()}: {nodes[-1].op.name}"
    return f"{graph.names[nodes[-1]]} = {nodes[-1].op.name}(...)"


def _layers(graph: Graph, parts: list[Group | Node]) -> list[Group | Node]:
    """Activations of one kind that are equally far from the inputs make a layer."""
    depths: dict[Node, int] = {}
    side_by_side: dict[tuple[int, Any], list[Group | Node]] = {}
    for part in parts:
        nodes = nodes_of(part)
        depth = 1 + max((depths.get(x, 0) for node in nodes for x in graph.sources[node]), default=0)
        depths |= dict.fromkeys(nodes, depth)
        is_neuron = getattr(part, "kind", "unit") == "unit" and is_activation(nodes[-1])
        side_by_side.setdefault((depth, nodes[-1].op if is_neuron else part), []).append(part)
    if len(side_by_side) == len(parts):
        return parts
    gathered: list[Group | Node] = []
    count = 0
    for (_, op), members in sorted(side_by_side.items(), key=lambda item: item[0][0]):
        if len(members) > 1:
            count += 1
            members = [_gathered("layer", f"layer {count}: {len(members):,} × {op.name}", members)]
        gathered += members
    return gathered


def _run(graph: Graph, parts: list[Group | Node]) -> Group | Node:
    """Hundreds of turns, or of terms in one sum, cannot be drawn at once. They open ten at a time."""

    def end(part: Group | Node, which: int) -> str:
        while isinstance(part, Group) and part.kind == "run":
            part = part.parts[which]
        is_named = isinstance(part, Group) and part.kind != "unit"
        return part.title if isinstance(part, Group) and is_named else graph.names[nodes_of(part)[-1]]

    return _gathered("run", f"{end(parts[0], 0)} to {end(parts[-1], -1)}", parts) if parts[1:] else parts[0]


def _gathered(kind: str, title: str, parts: list[Group | Node]) -> Group:
    nodes = sorted((node for part in parts for node in nodes_of(part)), key=lambda node: node.index)
    return Group(kind, title, nodes, kind, parts=parts)


def pile_title(graph: Graph, nodes: list[Node]) -> str:
    """For inputs that share a box: "W, U, b", or "16 parameters of net.layers[0]"."""
    names = [graph.names[node] for node in nodes]
    if len(", ".join(names)) <= 24 and not graph.names.made_up.issuperset(nodes):
        return ", ".join(names)
    start = os.path.commonprefix(names)  # noqa: RUF071, as these are not paths
    owner = start[: max(start.rfind("."), 0) or max(start.rfind("["), 0)]
    return plural(len(nodes), graph.kind(nodes[0])) + (f" of {owner}" if owner else "")
