"""A random program, and what then happens to it."""

import random
import textwrap
from dataclasses import dataclass

from .routes import ENDS, HOLDERS, MOST_ROUTES, ROOTS, SELF

_HEAD = """\
import array, collections, dataclasses, functools, io, operator, types
import numpy as np
import {p}settings as settings
from {p}settings import Config
import mutations_library as lib
from {p}tools import cuda, kernel, pipeline

RUNS, TIME = [], [0]

@kernel
def add(u, amount):
    return u[0] + amount
"""


@dataclass(frozen=True)
class Program:
    """`source` defines `target`. A step is "call", "pickle", "load", or a statement for the module."""

    source: str
    sort: str
    steps: tuple[str, ...]
    pieces: tuple[str, ...]
    plain: bool
    pickles: bool

    def __str__(self):
        return "\n".join([self.source, *(f"# {step}" for step in self.steps)])


class _Route:
    def __init__(self, rng, number, in_kernel, in_method, only_plain):
        def choose(pieces):
            usable = [(k, v) for k, v in pieces.items() if v.kernel >= in_kernel and v.plain >= only_plain]
            return rng.choice(usable)

        self.rng, self.words = rng, {"n": number, "p": "{p}"}
        chosen = [("self", SELF) if in_method and rng.random() < 0.6 else choose(ROOTS)]
        chosen += [choose(HOLDERS) for _ in range(rng.choice([0, 1, 1, 2, 3]))]
        chosen += [choose(ENDS)] if rng.random() < 0.3 else []
        self.names, (self.root, *self.holders) = zip(*chosen, strict=True)
        self.plain = all(piece.plain for _, piece in chosen)
        self.pickles = all(holder.pickles for holder in self.holders)
        self.define = self.root.define.format(v=self._make(0), **self.words)
        self.prelude = self.root.prelude.format(**self.words)
        self.read = self._reach(self.root.read.format(**self.words), len(self.holders))

    def _make(self, depth):
        text = str(float(self.rng.randint(1, 5)))
        for holder in reversed(self.holders[depth:]):
            text = holder.make.format(v=text)
        return text

    def _reach(self, text, depth):
        for holder in self.holders[:depth]:
            text = holder.read.format(x=text)
        return text

    def change(self):
        """A statement that replaces one of the route's objects, or the number at its end."""
        depths = [depth for depth, holder in enumerate(self.holders) if holder.write]
        if not depths or self.rng.random() < 0.25:
            return self.root.write.format(v=self._make(0), **self.words)
        depth = self.rng.choice([*depths, depths[-1]])
        start = "settings.S{n}" if self.root.prelude else self.root.read.replace("self.", "model.")
        holder = self._reach(start.format(**self.words), depth)
        return self.holders[depth].write.format(x=holder, v=self._make(depth + 1))


def generate(seed):
    rng = random.Random(seed)
    sort = rng.choices(["pipeline", "kernel", "cuda"], [14, 5, 1])[0]
    in_method, only_plain = sort != "cuda" and rng.random() < 0.2, rng.random() < 0.4
    # Few routes, as one that cannot be proved unchanged hides the others.
    places = ["kernel"] * rng.randint(sort != "pipeline", 2)
    places += rng.choices(["outer", "inner"], [3, 1], k=rng.choice([1, 1, 2, 3])) * (sort == "pipeline")
    assert len(places) <= MOST_ROUTES
    routes = [_Route(rng, n, at == "kernel", in_method, only_plain) for n, at in enumerate(places)]
    ticks = sort == "pipeline" and not only_plain and rng.random() < 0.1
    own, parameters = ("self.", "self, u") if in_method else ("", "u")

    def function(decorator, name, place, statement, *more):
        mine = [route for route, at in zip(routes, places, strict=True) if at == place]
        amount = " + ".join(f"{index + 1} * {route.read}" for index, route in enumerate(mine)) or "0.0"
        lines = [*more, *(route.prelude for route in mine if route.prelude), statement.replace("#", amount)]
        return f"@{decorator}\ndef {name}({parameters}):\n" + "".join(f"    {line}\n" for line in lines)

    if sort == "cuda":
        functions = [function("cuda", "step", "kernel", "u[0] += (#)")]
    else:
        functions = [function("kernel", "step", "kernel", "return u[0] + (#)")]
    if sort == "pipeline":
        first = f"u = {own}step.launch({own}inner.launch(u), shape=1)"
        last = "return add.launch(u, #, shape=1)"
        time = ["TIME[0] += 1", "u = add.launch(u, TIME[0], shape=1)"] * ticks
        functions += [
            function("pipeline", "inner", "inner", last),
            function("pipeline", "outer", "outer", last, "RUNS.append(0)", first, *time),
        ]
    body, target = "\n".join(functions), "outer" if sort == "pipeline" else "step"
    if in_method:
        body, target = f"class Model:\n{textwrap.indent(body, '    ')}\nmodel = Model()\n", f"model.{target}"
    source = "\n".join([_HEAD, body, *(route.define for route in routes), f"target = lambda: {target}\n"])

    steps = ["call"]
    for _ in range(rng.randint(3, 6)):
        changes = [rng.choice(routes).change() for _ in range(rng.choice([0, 1, 1, 1, 2]))]
        steps += ["pickle", *changes, "load"] if rng.random() < 0.2 else changes
        steps.append("call")
    pieces = tuple(name for route in routes for name in route.names)
    plain = not ticks and all(route.plain for route, at in zip(routes, places, strict=True) if at != "kernel")
    return Program(source, sort, tuple(steps), pieces, plain, all(route.pickles for route in routes))
