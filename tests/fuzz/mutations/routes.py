"""The pieces that a route from a function to a number is made of.

In the texts, `{x}` is an expression for the holder, `{v}` one for what it holds, `{n}` a serial number, and
`{p}` the prefix of the program's modules.
"""

from typing import NamedTuple


class Holder(NamedTuple):
    """An object that holds a value. `kernel`: a kernel may read it. `plain`: a replay runs no Python."""

    make: str
    read: str
    write: str | None = None
    kernel: bool = True
    plain: bool = True
    pickles: bool = True


class Root(NamedTuple):
    """Where a route starts. `define` is at the top level, and `prelude` in the function that reads."""

    define: str
    read: str
    write: str
    prelude: str = ""
    kernel: bool = True
    plain: bool = True


LIBRARY = """
import abc, contextvars, dataclasses, functools, types, typing, weakref
import numpy as np

class Box:
    def __init__(self, held):
        self.held = held
    def get(self):
        return self.held
    def __call__(self):
        return self.held
    @property
    def computed(self):
        return self.held

class Abstract(abc.ABC):
    @abc.abstractmethod
    def get(self): ...

class Concrete(Box, Abstract):
    pass

class Slotted:
    __slots__ = ("held",)
    def __init__(self, held):
        self.held = held

@dataclasses.dataclass
class Data:
    held: object

@dataclasses.dataclass(frozen=True, slots=True)
class Frozen:
    held: object

class Record(typing.NamedTuple):
    held: object
    def get(self):
        return self.held

class Forwarding:
    def __init__(self, held):
        self.table = {"held": held}
    def __getattr__(self, name):
        if name == "held":
            return self.table[name]
        raise AttributeError(name)

class Indexed(Box):
    def __getitem__(self, index):
        return self.held

class Number(Box):
    def __float__(self):
        return float(self.held)
    def __radd__(self, other):
        return other + self.held

class Descriptor:
    def __get__(self, instance, owner):
        return instance.held

class Described(Box):
    through = Descriptor()

class Cached(Box):
    @functools.cached_property
    def cached(self):
        return self.held

class Dict(dict): pass
class Redirected(dict):
    def __getitem__(self, key):
        return self.held
class List(list): pass
class Tuple(tuple): pass
class Float(float): pass

def marked(value, held):
    value.held = held
    return value

def cell(held):
    def get():
        return held
    return get

def default(held):
    def get(value=held):
        return value
    return get

def keyword_default(held):
    def get(*, value=held):
        return value
    return get

def choose(old, new=None):
    return old if new is None else new

def operated(held):
    return negating(type("Made", (Record,), {"__slots__": ()}), held)(0)

def negating(cls, held):
    cls.__neg__ = lambda self: held
    return cls

def first(value):
    return value

def attribute(owner):
    return owner.held

def newest(owner):
    return getattr(owner, "NEWER".lower()) if hasattr(owner, "NEWER".lower()) else owner.held

def module(held):
    return marked(types.ModuleType("made"), held)

def variable(held):
    made = contextvars.ContextVar("made")
    made.set(held)
    return made

def weak(held):
    box = Box(held)
    return Box((weakref.ref(box), box))

def objects(held):
    made = np.empty(1, object)
    made[0] = held
    return made
"""

_HELD = "{x}.held = {v}"
_ITEM = "{x}[0] = {v}"
_KEY = "{x}['k'] = {v}"
_PYTHON = {"kernel": False}
_OPAQUE = {"kernel": False, "plain": False}

HOLDERS = {
    "attribute": Holder("lib.Box({v})", "{x}.held", _HELD),
    "method": Holder("lib.Box({v})", "{x}.get()", _HELD),
    "call": Holder("lib.Box({v})", "{x}()", _HELD),
    "property": Holder("lib.Box({v})", "{x}.computed", _HELD),
    "helper's attribute": Holder("lib.Box({v})", "lib.attribute({x})", _HELD),
    "new __dict__": Holder("lib.Box({v})", "{x}.held", "{x}.__dict__ = dict(held={v})"),
    "bound method": Holder("lib.Box({v}).get", "{x}()", "{x}.__self__.held = {v}"),
    "abstract base": Holder("lib.Concrete({v})", "{x}.get()", _HELD),
    "slot": Holder("lib.Slotted({v})", "{x}.held", _HELD),
    "dataclass": Holder("lib.Data({v})", "{x}.held", _HELD),
    "frozen": Holder("lib.Frozen({v})", "{x}.held", "object.__setattr__({x}, 'held', {v})"),
    "named tuple": Holder("lib.Record({v})", "{x}.get()"),
    "namespace": Holder("types.SimpleNamespace(held={v})", "{x}.held", _HELD),
    "__getattr__": Holder("lib.Forwarding({v})", "{x}.held", "{x}.table['held'] = {v}"),
    "descriptor": Holder("lib.Described({v})", "{x}.through", _HELD),
    "cached": Holder("lib.Cached({v})", "{x}.cached", "{x}.cached = {v}", plain=False),
    "class": Holder("type('Made', (), dict(held={v}))", "{x}.held", _HELD),
    "inherited": Holder(
        "type('Made', (), dict(held=staticmethod({v})))()",
        "{x}.held",
        "type({x}).held = staticmethod({v})",
        **_PYTHON,
    ),
    "tuple": Holder("({v},)", "{x}[0]"),
    "list": Holder("[{v}]", "{x}[0]", _ITEM),
    "growing list": Holder("[{v}]", "{x}[-1]", "{x}.append({v})"),
    "dict": Holder("dict(k={v})", "{x}['k']", _KEY),
    "dict.get": Holder("dict(k={v})", "{x}.get('k')", _KEY),
    "dict's attribute": Holder("lib.marked(lib.Dict(), {v})", "{x}.held", _HELD),
    "list's attribute": Holder("lib.marked(lib.List(), {v})", "{x}.held", _HELD),
    "tuple's attribute": Holder("lib.marked(lib.Tuple(), {v})", "{x}.held", _HELD),
    "float's attribute": Holder("lib.marked(lib.Float(), {v})", "{x}.held", _HELD, **_PYTHON),
    "function's attribute": Holder("lib.marked(lib.cell(0), {v})", "{x}.held", _HELD),
    "cell": Holder("lib.cell({v})", "{x}()", "{x}.__closure__[0].cell_contents = {v}"),
    "default": Holder("lib.default({v})", "{x}()", "{x}.__defaults__ = ({v},)"),
    "keyword default": Holder("lib.keyword_default({v})", "{x}()", "{x}.__kwdefaults__['value'] = {v}"),
    "partial": Holder("functools.partial(lib.first, value={v})", "{x}()", "{x}.keywords['value'] = {v}"),
    "module": Holder("lib.module({v})", "lib.attribute({x})", _HELD),
    "dict's __getitem__": Holder("lib.marked(lib.Redirected(k=0), {v})", "{x}['k']", _HELD),
    "new keyword": Holder("functools.partial(lib.choose, {v})", "{x}()", "{x}.keywords['new'] = {v}"),
    "new operator": Holder("lib.operated({v})", "(-{x})", "lib.negating(type({x}), {v})"),
    "ordered dict": Holder("collections.OrderedDict(k={v})", "{x}['k']", _KEY),
    "chain map": Holder("collections.ChainMap(dict(k={v}))", "{x}['k']", _KEY, plain=False),
    "user dict": Holder("collections.UserDict(k={v})", "{x}['k']", _KEY, plain=False),
    "deque": Holder("collections.deque([{v}])", "{x}[0]", "{x}.appendleft({v})", **_PYTHON),
    "__getitem__": Holder("lib.Indexed({v})", "{x}[3]", _HELD, **_PYTHON),
    "dict's method": Holder("dict(k={v}).get", "{x}('k')", "{x}.__self__['k'] = {v}", **_PYTHON),
    "vars": Holder("lib.Box({v})", "[*vars({x}).values()][0]", _HELD, **_OPAQUE),
    "__dict__": Holder("lib.Box({v})", "[*{x}.__dict__.values()][0]", _HELD, **_OPAQUE),
    "getattr": Holder("lib.Box({v})", "getattr({x}, 'HELD'.lower())", _HELD, **_OPAQUE),
    "module's getattr": Holder("lib.module({v})", "getattr({x}, 'HELD'.lower())", _HELD, **_OPAQUE),
    "hasattr": Holder("lib.Box({v})", "lib.newest({x})", "{x}.newer = {v}", **_OPAQUE),
    "attrgetter": Holder("lib.Box({v})", "operator.attrgetter('HELD'.lower())({x})", _HELD, **_OPAQUE),
    "replace": Holder("lib.Data({v})", "dataclasses.replace({x}).held", _HELD, **_OPAQUE),
    "objects": Holder("lib.objects({v})", "{x}[0]", _ITEM, **_OPAQUE),
    "context variable": Holder("lib.variable({v})", "{x}.get()", "{x}.set({v})", **_OPAQUE, pickles=False),
    "weak reference": Holder(
        "lib.weak({v})", "{x}.held[0]().held", "{x}.held[1].held = {v}", **_OPAQUE, pickles=False
    ),
}

#: These hold only numbers, so they end a route.
ENDS = {
    "numpy": Holder("np.full(3, {v})", "float({x}[1:].mean())", "{x}.fill({v})", **_PYTHON),
    "numpy function": Holder("np.full(3, {v})", "np.max({x})", "{x}.fill({v})", **_PYTHON),
    "set": Holder("set([{v}])", "sum({x})", "{x}.clear(); {x}.add({v})"),
    "length": Holder("[0] * int({v})", "len({x})", "{x}[:] = [0] * int({v})"),
    "new class": Holder(
        "lib.Box(0)",
        "(1 + isinstance({x}, lib.Indexed))",
        "{x}.__class__ = lib.Indexed if {v} > 2 else lib.Box",
    ),
    "__float__": Holder("lib.Number({v})", "float({x})", _HELD, **_PYTHON),
    "__radd__": Holder("lib.Number({v})", "(0 + {x})", _HELD, **_PYTHON),
    "repr": Holder("types.SimpleNamespace(z={v})", "float(repr({x})[12:-1])", "{x}.z = {v}", **_PYTHON),
    "format": Holder("lib.Box({v})", "float('{{0.held}}'.format({x}))", _HELD, **_OPAQUE),
    "array.array": Holder("array.array('d', [{v}])", "{x}[0]", _ITEM, **_OPAQUE),
    "bytearray": Holder("bytearray([int({v})])", "{x}[0]", "{x}[0] = int({v})", **_OPAQUE),
    "text file": Holder(
        "io.StringIO(str({v}))", "float({x}.getvalue())", "{x}.seek(0); {x}.write(str({v}))", **_OPAQUE
    ),
}

_SETTING = "settings.S{n} = {v}"
ROOTS = {
    "global": Root("G{n} = {v}", "G{n}", "G{n} = {v}"),
    "helper's global": Root("G{n} = {v}\ndef get{n}():\n    return G{n}", "get{n}()", "G{n} = {v}"),
    "new code": Root(
        "G{n} = H{n} = {v}\ndef get{n}():\n    return G{n}\ndef other{n}():\n    return H{n}",
        "get{n}()",
        "H{n} = {v}; get{n}.__code__ = other{n}.__code__",
    ),
    "closure": Root(
        "closed{n} = lib.cell({v})", "closed{n}()", "closed{n}.__closure__[0].cell_contents = {v}"
    ),
    "module": Root(_SETTING, "settings.S{n}", _SETTING),
    "module's function": Root(_SETTING, "settings.get{n}()", _SETTING),
    "method's global": Root(_SETTING + "\nreader{n} = settings.Reader()", "reader{n}.get{n}()", _SETTING),
    "module passed on": Root(_SETTING + "\ndef get{n}(m):\n    return m.S{n}", "get{n}(settings)", _SETTING),
    "class": Root("settings.Config.c{n} = {v}", "Config.c{n}", "Config.c{n} = {v}"),
    "class method": Root("settings.Config.c{n} = {v}", "Config.get{n}()", "Config.c{n} = {v}"),
    "constructor": Root(_SETTING, "settings.Copy{n}().held", _SETTING, kernel=False),
    "globals()": Root("G{n} = {v}", "globals()['G' + str({n})]", "G{n} = {v}", **_OPAQUE),
    "cache": Root(
        "G{n} = {v}\n@functools.cache\ndef get{n}():\n    return G{n}",
        "get{n}()",
        "G{n} = {v}; get{n}.cache_clear()",
        plain=False,
    ),
    "import": Root(_SETTING, "m{n}.S{n}", _SETTING, "import {p}settings as m{n}", plain=False),
    "from import": Root(_SETTING, "S{n}", _SETTING, "from {p}settings import S{n}", plain=False),
}
MOST_ROUTES = 6

SETTINGS = "\n".join([
    *(f"def get{n}():\n    return S{n}" for n in range(MOST_ROUTES)),
    *(f"class Copy{n}:\n    def __init__(self):\n        self.held = S{n}" for n in range(MOST_ROUTES)),
    "class Reader:",
    *(f"    def get{n}(self):\n        return S{n}" for n in range(MOST_ROUTES)),
    "class Config:",
    *(f"    @classmethod\n    def get{n}(cls):\n        return cls.c{n}" for n in range(MOST_ROUTES)),
])  # fmt: skip

#: For the functions of a program that are methods.
SELF = Root("model.a{n} = {v}", "self.a{n}", "model.a{n} = {v}")
