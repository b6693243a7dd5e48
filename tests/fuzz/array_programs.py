"""Random programs of views, writes and arithmetic, run by numpy and by `glkernel.numpy`.

PYTHONPATH=tests python -m fuzz.array_programs FIRST_SEED COUNT [PROFILE]

The numbers stay small and whole, so every array must come out equal, and a statement that numpy refuses must
raise the same type of error. Some programs also run as a pipeline.
"""

import random
import sys
import warnings

import numpy as np

import glkernel as gk
import glkernel.numpy as xp

DTYPES = ["float32"] * 4 + ["int32", "int32", "int16", "float64", "int64", "complex64"]
#: The second set is large enough for offsets to be compiled in, and small views to be evaluated at once.
SHAPES = [[(7,), (5, 7), (7, 7), (3, 5, 7), (4, 8)], [(263, 257), (257, 257), (257,), (67_003,)]]


class Writer:
    """It runs each statement in numpy as it writes it, so as to know the shapes."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        rng, dtype = np.random.default_rng(seed), self.random.choice(DTYPES)
        shapes = SHAPES[seed % 5 == 4]
        self.inputs = {
            f"v{n}": rng.integers(-9, 10, self.random.choice(shapes)).astype(dtype) for n in range(2)
        }
        self.arrays = {name: array.copy() for name, array in self.inputs.items()}
        self.lines = []

    def slice(self, length):
        ends = [None, None, 1, -1, 2, self.random.randint(-length - 1, length + 1)]
        start, stop = self.random.choice(ends), self.random.choice(ends)
        return f"{start}:{stop}:{self.random.choice([None, None, None, -1, 2, -3])}".replace("None", "")

    def key(self, name, advanced):
        items, shape, count = [], self.arrays[name].shape, self.random.randint(1, 3)
        if advanced and self.arrays[name].dtype.kind != "c" and self.random.random() < 0.3:
            return f"{name} > 2"
        for length in shape[: self.random.randint(0, len(shape) + 1)]:
            indices = [self.random.randint(-length, length - (length > 0)) for _ in range(count)]
            forms = [self.slice(length)] * 4 + [str(indices[0]), f"None, {self.slice(length)}"]
            flags = f"np.arange({length}) % 3 == 0"
            items.append(
                self.random.choice(forms + [str(indices), f"m.asarray({indices})", flags] * advanced)
            )
        if self.random.random() < 0.2 or not items:
            items.insert(self.random.randint(0, len(items)), "...")
        return ", ".join(items)

    def view(self, name):
        shape = self.arrays[name].shape
        order = self.random.sample(range(len(shape)), len(shape))
        forms = [f"{name}[{self.key(name, False)}]"] * 5 + [f"{name}.T", f"{name}.transpose({order})"]
        forms += [f"{name}.reshape(-1)", f"{name}.reshape({shape[::-1]})", f"{name}.real"]
        return self.random.choice(forms)

    def operand(self, shape):
        """Mostly one that fits."""
        for _ in range(20):
            text = self.view(self.random.choice(list(self.arrays)))
            try:
                found = np.shape(eval(text, {"np": np, "m": np}, self.arrays))
                if np.broadcast_shapes(found, shape) == shape and (found or self.random.random() < 0.3):
                    return text
            except (IndexError, ValueError):
                if self.random.random() < 0.05:
                    return text
        return str(self.random.randint(-3, 3))

    def statement(self):
        name, new = self.random.choice(list(self.arrays)), f"v{len(self.arrays)}"
        shape, choice = self.arrays[name].shape, self.random.random()
        if choice < 0.25:
            return f"{new} = {self.view(name)}"
        if choice < 0.32:
            return f"{new} = {name}[{self.key(name, True)}].copy()"
        if choice < 0.5:  # numpy lays a result out like its operands, and a copy in C order.
            return f"{new} = ({name} {self.random.choice('+-')} {self.operand(shape)}).copy()"
        if choice < 0.57 and shape:
            total = f"({name} - 1).sum(axis={self.random.randrange(len(shape))}, dtype={name}.dtype)"
            return f"{new} = {total}.copy()"
        target = f"{name}[{self.key(name, choice > 0.85)}]"
        try:
            shape = np.shape(eval(target, {"np": np, "m": np}, self.arrays))
        except IndexError:
            pass
        value = self.operand(shape) + self.random.choice(["", " + 1"])
        return f"{target} {self.random.choice(['=', '=', '+=', '-='])} {value}"

    def write(self, length):
        while len(self.lines) < length:
            line = self.statement()
            error = outcome(line, np, self.arrays)
            self.lines.append((line, error))
            # Scalars are left out: numpy's cannot be written to.
            for name in [name for name, array in self.arrays.items() if not isinstance(array, np.ndarray)]:
                self.arrays[name] = np.array(self.arrays[name])
                self.lines.append((f"{name} = m.array({name})", None))
        return self


def outcome(line, module, arrays):
    try:
        exec(line, {"np": np, "m": module}, arrays)
    except (IndexError, ValueError, TypeError) as error:
        return next(kind for kind in (IndexError, ValueError, TypeError) if isinstance(error, kind))
    return None


def replay(program, arrays):
    for line, error in program.lines:
        assert outcome(line, xp, arrays) is error, f"{line} should give {error}"
    return tuple(arrays.values())


def check(seed, length=9):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        program = Writer(seed).write(length)
        text = f"seed {seed}: {[(a.shape, a.dtype) for a in program.inputs.values()]}\n"
        text += "\n".join(line for line, _ in program.lines)
        inputs = {name: xp.asarray(array) for name, array in program.inputs.items()}
        try:
            if seed % 3 or " > 2" in text or any(error for _, error in program.lines):
                results = replay(program, inputs)
            else:
                run = gk.pipeline(lambda v0, v1: replay(program, {"v0": v0, "v1": v1}))
                results = (*inputs.values(), *run.launch(*inputs.values())[2:])
            for (name, expected), got in zip(program.arrays.items(), results, strict=True):
                if not expected.size or np.abs(expected).max() < 2**24:
                    np.testing.assert_array_equal(np.asarray(got), expected, err_msg=name, strict=True)
        except Exception as error:
            raise AssertionError(text) from error


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:3])
    failures = 0
    with gk.Device(*sys.argv[3:], verify=False):
        for seed in range(first, first + count):
            try:
                check(seed)
            except AssertionError as failure:
                failures += 1
                print(failure, repr(failure.__cause__)[:600], sep="\n", end="\n\n")
    print(f"{failures} of {count} programs differ")
    sys.exit(failures > 0)
