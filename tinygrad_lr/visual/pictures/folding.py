"""Deciding what goes in each box of a picture, given which groups are open."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from ...engine.node import Node
from ...nn.activations import is_activation
from ...nn.module import Module
from ..graph import Graph
from .groups import Group, pile_title

Fold = bool | Module | str | Iterable[Module | str]
MOST_SIDE_BY_SIDE = 6  # inputs of one box, beyond which they are piled
MOST_ARROWS = 3  # from a parameter to folded boxes, beyond which only the first is drawn


@dataclass(eq=False)
class Box:
    """One node, a folded group with its parameters, or a pile of inputs."""

    nodes: list[Node]
    outputs: list[Node]  # whose value and gradient it shows
    title: str = ""  # a single node has none
    group: Group | None = None
    frames: tuple[Group, ...] = ()  # the open groups that it lies within, outermost first
    is_input: bool = False  # nothing in this picture leads to it
    more_users: int = 0  # boxes that use it, but that it has no arrow to


class Folded:
    """The boxes and arrows that show the inside of `whole`. With `piles`, many inputs may share a box."""

    def __init__(self, graph: Graph, whole: Group, opened: Collection[Group], piles: bool) -> None:
        self.graph, self.whole = graph, whole
        self.box_of: dict[Node, Box] = {}
        waiting: list[tuple[Group | Node, tuple[Group, ...]]] = [(part, ()) for part in whole.parts]
        for part, frames in waiting:
            if isinstance(part, Node):
                self._add(Box([part], [part], frames=frames))
            elif part in opened:
                is_framed = part.kind in ("module", "call", "turn", "layer")
                waiting += [(x, (*frames, part) if is_framed else frames) for x in part.parts]
            else:
                self._add(Box([*part.nodes], self._outputs(part), part.title, part, frames))
        self._add_inputs(piles)
        ordered = sorted(self.box_of, key=lambda node: (not self.box_of[node].is_input, node.index))
        self.boxes = sorted(
            dict.fromkeys(map(self.box_of.__getitem__, ordered)), key=lambda box: not box.is_input
        )
        self.arrows = self._arrows()

    def _add(self, box: Box) -> None:
        self.box_of |= dict.fromkeys(box.nodes, box)

    def _outputs(self, group: Group) -> list[Node]:
        """A layer of Values gives a row of numbers. Of several arrays, the largest stands for all."""
        inside = set(group.nodes)
        leaving = [x for x in group.nodes if not inside.issuperset(self.graph.users[x])] or group.nodes[-1:]
        if any(x.ndim for x in leaving):
            return [max(reversed(leaving), key=lambda x: x.size)]
        return list(filter(is_activation, leaving)) or leaving

    def _add_inputs(self, piles: bool) -> None:
        graph, users = self.graph, dict[Node, dict[Box, None]]()
        has_arrows_in = set()
        for node in self.whole.nodes:
            for x in graph.sources[node]:
                if x not in self.box_of:
                    users.setdefault(x, {})[self.box_of[node]] = None
                elif self.box_of[x] is not self.box_of[node]:
                    has_arrows_in.add(self.box_of[node])
        together: dict[tuple[str, tuple[Box, ...]], list[Node]] = {}
        for x, (first, *others) in users.items():
            if self._is_folded_in(x, [first, *others], has_arrows_in):
                first.nodes.append(x)
                self.box_of[x] = first
            else:
                together.setdefault((graph.kind(x), (first, *others)), []).append(x)
        for (_, boxes), nodes in together.items():
            self._add_together(sorted(nodes, key=lambda node: node.index), boxes, piles)
        if not self.whole.nodes:  # the graph is one leaf
            self._add(Box([graph.root], [graph.root], is_input=True))

    def _add_together(self, nodes: list[Node], users: tuple[Box, ...], piles: bool) -> None:
        """Inputs of one kind with the same users. Those of folded boxes, as in an RNN, share a box."""
        frames = tuple(x for x in users[0].frames if all(x in box.frames for box in users))
        of_folded_boxes = not nodes[0].op and all(box.group for box in users)
        if (of_folded_boxes and len(nodes) > 1) or (piles and len(nodes) > MOST_SIDE_BY_SIDE):
            made = [Box(nodes, nodes, pile_title(self.graph, nodes), frames=frames)]
        else:  # only a module's own parameter goes inside its frame
            made = [Box([x], [x], frames=frames if x in self.graph.owned else ()) for x in nodes]
        for box in made:
            box.is_input = True
            box.more_users = len(users) - 1 if of_folded_boxes and len(users) > MOST_ARROWS else 0
            self._add(box)

    def _is_folded_in(self, x: Node, users: list[Box], has_arrows_in: set[Box]) -> bool:
        """A folded box holds its own parameters and constants. What the net starts from stays in sight."""
        first = users[0]
        if x.op or not all(box.group for box in users):
            return False
        if not x.requires_grad:
            return has_arrows_in.issuperset(users) or x in self.graph.names.made_up
        # What the first module is given, such as an image, is not its parameter even if it has a gradient.
        is_given = (
            first.group and first.group.modules and first not in has_arrows_in and x not in self.graph.owned
        )
        return len(users) == 1 and not is_given

    def _arrows(self) -> list[tuple[Box, int, Box]]:
        """One arrow per input, so two for `x * x`. To or from a box of several nodes, one stands for all."""
        found: dict[tuple[Box, int, Box], None] = {}
        drawn = set()
        for node in self.whole.nodes:
            target = self.box_of[node]
            for position, x in enumerate(self.graph.inputs[node]):
                if not isinstance(x, Node) or (source := self.box_of[x]) is target:
                    continue
                is_folded_constant = source.group and not x.op
                if not is_folded_constant and not (source.more_users and source in drawn):
                    drawn.add(source)
                    found[source, -1 if source.title or target.title else position, target] = None
        return list(found)


def chosen_groups(graph: Graph, whole: Group, fold: Fold) -> set[Group]:
    """The groups that the user has asked to have folded."""
    if fold is True:  # the innermost layers, or else the innermost of the next best kind
        for kinds in [("module",), ("call", "turn"), ("unit",)]:
            found = {x for x in whole.within() if x.kind in kinds}
            if found:
                return {x for x in found if found.isdisjoint(x.within())}
    if isinstance(fold, bool):
        return set()
    names = {x: [*map(graph.names.of_object, x.modules)] for x in whole.within() if x.kind == "module"}
    names |= {x: [x.title.partition(":")[0].partition("(")[0]] for x in whole.within() if x.kind == "call"}
    chosen = set()
    for wanted in [fold] if isinstance(fold, Module | str) else fold:
        found = {x for x in names if wanted in names[x] or any(wanted is module for module in x.modules)}
        if not found:
            known = ", ".join(dict.fromkeys(name for x in names for name in names[x]))
            raise ValueError(
                f"cannot fold {wanted!r}: this graph's layers and functions are {known or 'none'}"
            )
        chosen |= found
    return chosen
