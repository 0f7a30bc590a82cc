"""Which terms share a loop, and in what order loops and NumPy take turns.

An elementwise term with one user is worked out inside that user's loop, and never stored. A view is
only another way of indexing. What is left is stored, by a loop nest of its own or one that it shares.
"""

from collections.abc import Collection, Iterator, Sequence

from ...engine import ops
from ...symbolic.terms import Term
from .entries import axis_order, kind_of

LARGEST_FORMULA, LARGEST_NEST = 40, 8  # terms
MOST_NESTS = 40  # in a function whose loops are compiled together. In a longer one, repeats are worth more
Nest = list[Term]


class Plan:
    """`stages` lists what NumPy does and then the kernels, turn by turn. A kernel is a list of nests."""

    def __init__(self, steps: Sequence[Term], outputs: Collection[Term]) -> None:
        self.steps, self.outputs = steps, outputs
        self.users: dict[Term, list[Term]] = {}
        for term in steps:
            for arg in dict.fromkeys(term.args):
                self.users.setdefault(arg, []).append(term)
        self._choose(with_products=True)
        self.is_short = sum(map(self.is_stored, steps)) <= MOST_NESTS
        if not self.is_short:
            self._choose(with_products=False)
        self.stages = self._stages()

    def _choose(self, with_products: bool) -> None:
        self.kinds: dict[Term, str] = {}  # of the terms that loops do
        for term in self.steps:
            kind = kind_of(term) if term.shape or any(x.shape or x in self.kinds for x in term.args) else None
            if kind == "product" and not (with_products and all(map(self._is_whole, term.args))):
                kind = None
            # Python is quick enough at single numbers, unless they come out of a loop.
            if kind and (
                term.shape or kind in ("reduction", "product") or not self.kinds.keys().isdisjoint(term.args)
            ):
                self.kinds[term] = kind
        self.in_python = set(self.outputs)  # the terms whose values are needed outside the loops
        for term in reversed(self.steps):
            if term not in self.kinds or (self.kinds[term] == "view" and term in self.in_python):
                self.in_python.update([term, *term.args])
        self.inlined: set[Term] = set()
        sizes: dict[Term, int] = {}
        for term in self.steps:
            size = 1 + sum(sizes.get(arg, 0) for arg in term.args)
            if self.kinds.get(term) == "view" or (size < LARGEST_FORMULA and self._has_one_reader(term)):
                self.inlined.add(term)
                sizes[term] = size

    def _is_whole(self, term: Term) -> bool:
        """BLAS takes a stored array, or its transpose."""
        if term.op is ops.transpose:
            term = term.args[0]
        return self.kinds.get(term) != "view"

    def _has_one_reader(self, term: Term) -> bool:
        """Is each of its entries read just once, and by a loop?"""
        if self.kinds.get(term) not in ("entry", "gather"):
            return False
        while term not in self.in_python and len(self.users[term]) == 1:
            user = self.users[term][0]
            kind = self.kinds[user]
            if kind == "reduction" or (kind == "entry" and user.value.size == term.value.size):
                return True
            if kind != "view" or user.value.size != term.value.size:
                break
            term = user
        return False

    def is_stored(self, term: Term) -> bool:
        return term in self.kinds and term not in self.inlined

    def reads(self, term: Term) -> Iterator[tuple[Term, bool]]:
        """The stored terms and the inputs that its loop reads, and whether only at the loop's own entry."""
        waiting = [(term, True)]
        for user, is_same in waiting:
            for arg in dict.fromkeys(user.args):
                found = arg, is_same and self.kinds[user] == "entry" and arg.shape == user.shape
                if arg in self.inlined:
                    waiting.append(found)
                else:
                    yield found

    def _stages(self) -> list[tuple[list[Term], list[list[Nest]]]]:
        """Each term goes as early as it can, to make few turns, but not before a check or a draw."""
        stages: list[tuple[list[Term], list[Nest]]] = []
        # The first stage in which each can read a term. Python reads a loop's result one stage later.
        # A view can be in both, as loops look through it at its input.
        for_loops, for_python = dict[Term, int](), dict[Term, int]()
        floor = 0  # the stage of the latest check, draw or user's op

        def stage(number: int) -> tuple[list[Term], list[Nest]]:
            stages.extend(([], []) for _ in range(number + 1 - len(stages)))
            return stages[number]

        for term in self.steps:
            if term in self.kinds:
                for_loops[term] = max(floor, *(for_loops.get(arg, 0) for arg in term.args))
            if self.is_stored(term):
                for_python[term] = for_loops[term] + 1
                _, nests = stage(for_loops[term])
                if not (nests and self._can_join(nests[-1], term)):
                    nests.append([])
                nests[-1].append(term)
            elif term in self.in_python:
                for_python[term] = max([floor, *(for_python.get(arg, 0) for arg in term.args)])
                for_loops.setdefault(term, for_python[term])
                stage(for_python[term])[0].append(term)
                if term.has_effect or not (term.op and term.op.builtin):
                    floor = for_python[term]
        if self.is_short:
            return [(python, [nests] if nests else []) for python, nests in stages]
        return [(python, [[nest] for nest in nests]) for python, nests in stages]

    def _can_join(self, nest: Nest, term: Term) -> bool:
        """Elementwise terms of one shape can share a loop, if each needs only the same entry of the rest."""
        if len(nest) >= LARGEST_NEST or any(
            self.kinds[x] not in ("entry", "gather") for x in (nest[0], term)
        ):
            return False
        if (nest[0].shape, axis_order(nest[0])) != (term.shape, axis_order(term)):
            return False
        reads = dict.fromkeys(self.reads(term))
        # In a long function, terms that have nothing in common stay apart, so that more loops are repeats.
        is_related = self.is_short or any(x in nest for x, _ in reads) or self._shares(nest, reads)
        return is_related and all(is_same for x, is_same in reads if x in nest)

    def _shares(self, nest: Nest, reads: Collection[tuple[Term, bool]]) -> bool:
        return any(read in reads for member in nest for read in self.reads(member) if read[0].shape)
