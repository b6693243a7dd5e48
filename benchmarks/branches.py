"""What costly work costs when only one region needs it, beside all the threads needing it."""

import math

import numpy as np
from timing import Time, race, table

import glkernel as gk
from glkernel import thread

SHARE = 0.05


def costly(value, maths=math):
    for k in range(24):
        value = maths.exp(-value * value) * 0.3 + maths.sqrt(value * value + k) * 0.1 + value * 0.7
    return value


@gk.kernel
def by_data(image, mask):
    value = image[thread.y, thread.x]
    return costly(value) if mask[thread.y, thread.x] else value


@gk.kernel
def by_thread_ids(image, start, stop):
    y, x = thread.index
    if start <= y < stop and start <= x < stop:
        return costly(image[y, x])
    return image[y, x]


def measure(size):
    image = np.random.default_rng(0).random((size, size), np.float32)
    resident, worked, contenders = gk.asarray(image), costly(image, np), {}

    def draw(kernel, *args):
        result = kernel.launch(resident, *args, shape=image.shape)
        result.device.synchronize()
        return result

    for extent, start, stop in (
        ("region", size // 3, size // 3 + round(size * SHARE**0.5)),
        ("all", 0, size),
    ):
        mask = np.zeros(image.shape, bool)
        mask[start:stop, start:stop] = True
        calls = {"data": (by_data, gk.asarray(mask)), "thread ids": (by_thread_ids, start, stop)}
        for decider, call in calls.items():
            np.testing.assert_allclose(draw(*call).numpy(), np.where(mask, worked, image), rtol=1e-4)
            contenders[f"{decider}, {extent}"] = lambda call=call: draw(*call)
    return race(contenders, patience=0.7)


def run(options):
    return measure(2039 if options.on_gpu else 1021)


def report(times):
    lines = []
    for decider, goal in (("data", "≤ 0.25, except on Mesa 22"), ("thread ids", "≤ 0.25")):
        region, everywhere = Time(*times[f"{decider}, region"]), Time(*times[f"{decider}, all"])
        lines.append([decider, region, everywhere, f"{region.median / everywhere.median:.2f}", goal])
    return table(["Costly work, decided by", f"{SHARE:.0%} of the threads", "All", "Ratio", "Target"], lines)
