"""Lays a fragment's graph out as the statements of a GLSL shader."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from glkernel import _ir as ir
from glkernel._ir.graph import FragmentOutputs, LoopRegion, Node
from glkernel._ir.guards import Test
from glkernel._ir.schedule import Item, Schedule, inputs
from glkernel._ir.target.formula import Expr
from glkernel._ir.target.profile import Target

from .branches import Branch, arrange, tests_in
from .dialects import SYNTAX
from .expressions import Expressions, bare
from .names import Namer

#: Longer expressions get a variable. That keeps lines readable, and browsers reject very deep ones.
_LONGEST_OPERAND = 48
#: NVIDIA refuses a loop whose bound plus its step would overflow.
LOOP_BOUND = 2_147_483_600
_NEEDS_NO_VARIABLE = ("const", "swizzle", "pixel", "question", "spent")


@dataclass(frozen=True)
class Printed:
    source: str
    samplers: dict[ir.Buffer, str]
    floats: tuple[Expr, ...]
    ints: tuple[Expr, ...]
    uniform_vectors: int


def print_shader(shader: FragmentOutputs, schedule: Schedule, target: Target) -> Printed:
    return _Printer(shader, schedule, target).run()


class _Printer:
    def __init__(self, shader: FragmentOutputs, schedule: Schedule, target: Target) -> None:
        self._shader = shader
        self._schedule = schedule
        self._syntax = SYNTAX[target.dialect]
        self._namer = Namer()
        self._expressions = Expressions(target, self._namer)
        self._texts: dict[Node, str] = {}
        self._counters: dict[LoopRegion, str] = {}
        self._roots = {*shader.colours, shader.discard}
        self._lines: list[str] = []
        self._indent = 1
        self._may_branch = target.skips_branches
        self._native = target.native
        self._variables: set[Node] = set()  # the nodes that have one, which is in scope and never changes
        self._tested: set[Node] = set()

    def run(self) -> Printed:
        shader, spelled = self._shader, self._expressions
        outputs = self._syntax.outputs(len(shader.colours))
        self._items(self._schedule.body[None])
        if shader.discard.equals(True):
            # Firefox drops what follows `if (true) discard`, and then refuses a shader with no output.
            self._line(f"if ({spelled.special('true')}) discard;")
        elif not shader.discard.equals(False):
            self._line(f"if ({bare(self._texts[shader.discard])}) discard;")
        # Mesa lowers the precision of whatever feeds a mediump output directly. One write, last and
        # through a uniform factor, keeps it at 32 bits.
        for output, colour in zip(outputs, shader.colours, strict=True):
            self._line(f"{output} = {self._wide(colour, 4)} * {spelled.special('one')};")

        main = "\n".join(["void main() {", *(f"    {line}" for line in spelled.prologue), *self._lines, "}"])
        float_vectors, int_vectors = (-(-len(table) // 4) for table in (spelled.floats, spelled.ints))
        controlled = "gk_control." in main
        header = [
            *self._syntax.preamble(len(outputs)),
            "",
            *(f"uniform sampler2D {name};" for name in spelled.samplers.values()),
            *[f"uniform vec4 gk_floats[{float_vectors}];"] * bool(float_vectors),
            *[f"uniform ivec4 gk_ints[{int_vectors}];"] * bool(int_vectors),
            "uniform vec4 gk_special;  // 1, 0, inf, NaN",
            *["uniform ivec2 gk_control;"] * controlled,
        ]
        if self._syntax.declares_outputs:
            header += [f"layout(location = {i}) out vec4 {name};" for i, name in enumerate(outputs)]
        source = "\n".join(filter(None, ["\n".join(header) + "\n", spelled.library.source(), main + "\n"]))
        vectors = float_vectors + int_vectors + 1 + controlled
        return Printed(source, spelled.samplers, tuple(spelled.floats), tuple(spelled.ints), vectors)

    def _line(self, text: str) -> None:
        self._lines.append("    " * self._indent + text)

    def _wide(self, node: Node, width: int) -> str:
        return self._expressions.widen(node, self._texts[node], width)

    def _declare(self, node: Node, value: str | None) -> str:
        name, type = self._namer.fresh(node.name), self._expressions.type(node.type, node.width)
        self._line(f"{type} {name} = {bare(value) if value else f'{type}(0)'};")
        return name

    def _items(self, items: Iterable[Item], held: Node | None = None) -> None:
        listed = list(items)
        if not self._may_branch:
            return self._statements(listed, held)
        arranged = arrange(listed, self._schedule, self._roots, self._variables, self._native)
        self._tested.update(test.condition for test in tests_in(arranged))
        return self._statements(arranged, held)

    def _statements(self, items: Iterable[Item | Branch], held: Node | None) -> None:
        for item in items:
            if isinstance(item, LoopRegion):
                self._region(item)
            elif isinstance(item, Branch):
                self._branch(item, held)
            elif item.op == "spent":
                self._texts[item] = f"({self._counters[item.data]} >= gk_control.x)"
            else:
                text = self._expressions.spell(item, [self._texts[arg] for arg in item.args])
                if item is held or item in self._tested or not self._can_inline(item, text):
                    text = self._declare(item, text)
                    self._variables.add(item)
                self._texts[item] = text

    def _branch(self, branch: Branch, held: Node | None) -> None:
        members, users = set(branch.members), self._schedule.users
        kept = {
            node: self._declare(node, None)
            for node in branch.members
            if node in self._tested or not members.issuperset(users[node])
        }
        self._line(f"if ({' && '.join(map(self._test, branch.tests))}) {{")
        self._indent += 1
        self._statements(branch.body, held)
        for node, name in kept.items():
            self._line(f"{name} = {bare(self._texts[node])};")
        self._indent -= 1
        self._line("}")
        self._texts |= kept
        self._variables -= members
        self._variables.update(kept)

    def _test(self, test: Test) -> str:
        text = self._texts[test.condition]
        if test.condition.width == 1:
            return text if test.value else f"!{text}"
        # Mesa 26 turns `any` of bare comparisons into a test of the largest, which one lane's NaN spoils.
        truth = self._expressions.special("true")
        return f"any({'equal' if test.value else 'notEqual'}({text}, bvec4({truth})))"

    def _can_inline(self, node: Node, text: str) -> bool:
        if node.op == "const" or (node.op in _NEEDS_NO_VARIABLE and not self._crosses_iterations(node)):
            return True
        users = self._schedule.users[node]
        if node.name or len(users) + (node in self._roots) > 1 or len(text) > _LONGEST_OPERAND:
            return False
        if not users:
            return True
        [user] = users
        if isinstance(user, LoopRegion):
            return node.scope is user
        return bool(user.args) and user.op != "swizzle" and user.scope is node.scope

    def _crosses_iterations(self, node: Node) -> bool:
        """Whether the node is read while the phis' variables are being assigned."""
        return node.scope is not None and any(
            isinstance(u, Node) and not u.args for u in self._schedule.users[node]
        )

    def _region(self, region: LoopRegion) -> None:
        """WebGL 1 has only `for` loops with constant bounds, so every loop is one that breaks."""
        schedule, texts = self._schedule, self._texts
        phis, results = schedule.phis[region], schedule.results[region]
        for node in phis:
            texts[node] = self._declare(node, self._wide(region.initial[node], node.width))
        exits = {result: region.exits[result.data[1]] for result in results}
        before = self._needed_to_leave(region, [region.stop, *exits.values()])
        # A variable assigned before the break can itself be the result, which saves a masked copy.
        early = [n for n in phis if region.following[n] in exits.values() and self._finished_with(n, before)]
        holders = {node: node for node in phis if node not in early} | {region.following[n]: n for n in early}
        for result, value in exits.items():
            holder = holders.get(value)
            reuse = holder is not None and holder.width == result.width
            texts[result] = texts[holder] if holder and reuse else self._declare(result, None)
        copies = [(r, value) for r, value in exits.items() if texts[r] not in (texts[n] for n in phis)]

        # llvmpipe runs the rest of an iteration even when every pixel has left the loop.
        entry = region.entry if self._may_branch and region.entry and region.entry.op != "const" else None
        if entry:
            self._line(f"if ({bare(texts[entry])}) {{")
            self._indent += 1
        counter = self._counters[region] = self._namer.fresh("trip")
        step = f"{counter}++" if region.copies == 1 else f"{counter} += {region.copies}"
        self._line(f"for (int {counter} = 0; {counter} < {LOOP_BOUND}; {step}) {{")
        self._indent += 1
        self._items((i for i in schedule.body[region] if i in before), held=region.stop if early else None)
        self._advance(region, early)
        leave = "".join(f"{texts[result]} = {bare(texts[value])}; " for result, value in copies)
        self._line(f"if ({bare(texts[region.stop])}) " + (f"{{ {leave}break; }}" if leave else "break;"))
        self._items(item for item in schedule.body[region] if item not in before)
        self._advance(region, [node for node in phis if node not in early])
        for _ in range(2 if entry else 1):
            self._indent -= 1
            self._line("}")

    def _needed_to_leave(self, region: LoopRegion, roots: list[Node]) -> set[Item]:
        schedule = self._schedule
        needed: set[Item] = set()
        pending: list[Item] = list(roots)
        while pending:
            item = pending.pop()
            if (
                item in needed
                or item.depth < region.depth
                or (isinstance(item, Node) and item.data is region and item.op == "phi")
            ):
                continue
            needed.add(item)
            pending += inputs(item)
            if isinstance(item, LoopRegion):
                pending += schedule.phis[item] + schedule.results[item]
        return needed

    def _finished_with(self, phi: Node, before: set[Item]) -> bool:
        """Whether only ordinary operations before the break read this iteration's value."""
        return phi.data.following[phi].op != "phi" and all(
            isinstance(user, Node) and user in before and user.args and user.op != "swizzle"
            for user in self._schedule.users[phi]
        )

    def _advance(self, region: LoopRegion, phis: list[Node]) -> None:
        """Assign the next iteration's values, all as if at once."""
        moves = {}
        for node in phis:
            value = region.following[node]
            if value is not node:
                text = self._wide(value, node.width)
                moves[node] = (
                    self._declare(node, text) if value.op == "phi" and value.data is region else text
                )
        for node, text in moves.items():
            self._line(f"{self._texts[node]} = {bare(text)};")
