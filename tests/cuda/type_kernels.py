"""Kernels on records, enums, tuples of arrays and views. Each case returns its result and numpy's.

`features_against_numba.py` runs this file on a GPU too.
"""

import cmath
import enum

import numpy as np

from glkernel import cuda

CASES = {}
POINT = np.dtype([("x", np.float32), ("y", np.float64)], align=True)
BODY = np.dtype(
    [("size", np.int16), ("at", POINT), ("spin", np.float32, (2, 3)), ("id", np.int64)], align=True
)
TABLE = np.array([(0.5, 1.25), (-3, 2**40)], POINT)


def case(function):
    CASES[function.__name__] = function
    return function


def bodies(*shape):
    made, rng = np.zeros(shape, BODY), np.random.default_rng(7)
    for field in (made["size"], made["at"]["x"], made["at"]["y"], made["spin"], made["id"]):
        field[...] = rng.integers(-99, 99, field.shape)
    return made


@case
def record_fields():
    @cuda.jit(device=True)
    def push(point, by):
        point.x += by.x
        point["y"] = point["y"] * 2

    @cuda.jit
    def kernel(items, step):
        row, column = cuda.grid(2)
        if row < items.shape[0] and column < items.shape[1]:
            body = items[row, column]
            push(body.at, step)
            body.spin[1, column % 3] = body.size + cuda.const.array_like(TABLE)[row % 2].x
            items[row, column]["id"] += row

    expected, step = bodies(5, 7), np.array([(1.5, 0)], POINT)[0]
    items = cuda.to_device(expected)
    kernel[(2, 2), (3, 4)](items, step)
    expected["at"]["x"] += 1.5
    expected["at"]["y"] *= 2
    expected["id"] += np.arange(5)[:, None]
    for row, column in np.ndindex(5, 7):
        expected["spin"][row, column, 1, column % 3] = expected["size"][row, column] + TABLE["x"][row % 2]
    return items.copy_to_host(), expected


@case
def record_copies():
    @cuda.jit
    def kernel(items, last):
        staged, own = cuda.shared.array(13, BODY), cuda.local.array(2, BODY)
        i, t = cuda.grid(1), cuda.threadIdx.x
        staged[t] = items[i]
        cuda.syncthreads()
        own[t % 2] = staged[12 - t]
        items[i] = own[t % 2]
        if i == 0:
            last.spin = own[0].spin
            last.id = own[0].id

    items, last, expected = bodies(39), np.zeros(1, BODY), np.zeros(40, BODY)
    expected[:39] = items.reshape(3, 13)[:, ::-1].ravel()
    expected[39]["spin"], expected[39]["id"] = items[12]["spin"], items[12]["id"]
    kernel[3, 13](items, last[0])
    return np.append(items, last), expected


@case
def atomics_on_a_field():
    @cuda.jit
    def kernel(items):
        cuda.atomic.add(items.id, cuda.grid(1) % 3, 1)
        cuda.atomic.max(items[1].spin, (0, 2), cuda.grid(1) * 9)

    items, expected = bodies(3), bodies(3)
    kernel[1, 31](items)
    expected["id"] += [11, 10, 10]
    expected["spin"][1, 0, 2] = 270
    return items, expected


class Light(enum.Enum):
    RED, GREEN, AMBER = 30, 25, 4


class Level(enum.IntEnum):
    LOW, HIGH = 1, 4


class Rank(enum.IntEnum):
    FIRST = 1


def following(light):
    return Light.GREEN if light == Light.RED else Light.AMBER if light is Light.GREEN else Light.RED


def cycle(after):
    def count(i, start, level, other, out):
        light, total = start, 0
        for _ in range(i):
            light = after(light)
            total += light.value
        own = Level.HIGH if i % 2 else Level.LOW
        out[i, 0], out[i, 1], out[i, 2] = total, light != start, own.value + level
        out[i, 3], out[i, 4] = own is level, own is other

    return count


@case
def enums():
    count = cuda.jit(device=True)(cycle(cuda.jit(device=True)(following)))

    @cuda.jit
    def kernel(start, level, other, out):
        count(cuda.grid(1), start, level, other, out)

    out, expected = np.zeros((2, 7, 5), np.int64)
    kernel[1, 7](Light.AMBER, Level.LOW, Rank.FIRST, out)
    for i in range(7):
        cycle(following)(i, Light.AMBER, Level.LOW, Rank.FIRST, expected)
    return out, expected


@case
def tuples_of_arrays():
    @cuda.jit
    def kernel(sources, targets, counts):
        i, total = cuda.grid(1), 0
        for source in sources:
            total += source[i % len(source)]
        for k in range(i % 4):
            total += sources[k][len(sources[k]) - 1]
        targets[i % 2][i // 2] = total
        cuda.atomic.add(counts[i % 2], 0, i)

    sources = tuple(np.arange(n) * n for n in (3, 7, 5))
    targets, counts = (np.zeros(6, int), np.zeros(5, int)), (np.zeros(1, int), np.zeros(1, int))
    kernel[1, 11](sources, targets, counts)
    totals = [sum(s[i % len(s)] for s in sources) + sum(s[-1] for s in sources[: i % 4]) for i in range(11)]
    return np.concatenate([*targets, *counts]), np.array([*totals[::2], *totals[1::2], 30, 25])


@case
def views_in_a_kernel():
    @cuda.jit
    def kernel(floats, octets, out):
        i = cuda.grid(1)
        bits = floats.view(np.int32)
        out[0, i], out[1, i] = bits[i], octets[4:].view(np.int32)[i]
        bits[i] += 1 << 23

    floats = np.float32([0.1, -2.5, 3e30, -0.0, 1]) + np.float32([0, 0, 0, 7, 0])
    octets, out = (np.arange(24) * 37).astype(np.uint8), np.zeros((3, 5), np.int32)
    expected = np.array([floats.view(np.int32), octets[4:].view(np.int32), (floats * 2).view(np.int32)])
    kernel[1, 5](floats, octets, out)
    out[2] = floats.view(np.int32)
    return out, expected


@case
def view_of_a_device_array():
    @cuda.jit
    def kernel(floats):
        floats[cuda.grid(1)] *= -2

    bits = np.array([0x3FC00000, 0x40490FDB, 5, -1, 0x7F800001], np.int32)
    on_device = cuda.to_device(bits)
    kernel[1, 2](on_device.view(np.float32))
    bits.view(np.float32)[:2] *= -2
    return on_device.copy_to_host(), bits


@case
def parts_of_complex_arrays():
    @cuda.jit
    def kernel(z, totals):
        i = cuda.grid(1)
        z.imag[i] = z.real[i] * 2
        cuda.atomic.add(totals.imag, i % 2, z.real[i])

    z, totals = np.arange(7, dtype=np.complex64) + 1j, np.array([1 + 1j, 2 - 1j])
    kernel[1, 7](z, totals)
    return np.append(z, totals), np.append(np.arange(7) * (1 + 2j), [1 + 13j, 2 + 8j])


@case
def order_of_complex_numbers():
    @cuda.jit
    def kernel(a, b, tests, extremes):
        np.less(a, b, tests[0])
        np.greater_equal(a, b, tests[1])
        np.maximum(a, b, extremes[0])
        np.fmin(a, b, extremes[1])

    values = np.array([1 + 2j, 1 + 3j, -1 + 5j, complex(np.nan, 0), complex(0, np.nan)], np.complex64)
    a, b = np.repeat(values, 5), np.tile(values, 5)
    tests, extremes = np.zeros((2, 25), bool), np.zeros((2, 25), np.complex64)
    kernel[1, 1](a, b, tests, extremes)
    with np.errstate(invalid="ignore"):
        return np.append(tests, extremes), np.concatenate([a < b, a >= b, np.maximum(a, b), np.fmin(a, b)])


@case
def sign_of_exps_zero():
    @cuda.jit
    def kernel(z):
        z[cuda.grid(1)] = cmath.exp(z[cuda.grid(1)])

    z = np.array([complex(-np.inf, y) for y in (-np.inf, np.inf, -1.0, 1.0)])
    expected = np.array([cmath.exp(number) for number in z])
    kernel[1, 4](z)
    return z.view(np.int64), expected.view(np.int64)
