"""Sends real SIGINTs at random moments into a loop of small calls, and counts what goes wrong.

python benchmarks/interrupts.py [interrupts] [gl | browser]
"""

import select
import signal
import subprocess
import sys
import threading
import time
from collections import Counter

import numpy as np

import glkernel as gk
from glkernel import cuda, ops, thread

#: A process of its own, since a thread could only send while the main one has let go of the GIL.
SENDER = """
import os, random, signal, sys, time
for line in sys.stdin:
    time.sleep(random.uniform(0, float(line)))
    os.kill(os.getppid(), signal.SIGINT)
    os.write(1, b"!")
"""
SIZE = 37
VALUES, BACKWARDS = np.arange(SIZE, dtype=np.float32), np.arange(SIZE)[::-1]


@gk.kernel
def gather(a, where):
    return a[where[thread.x]]


@gk.pipeline
def there_and_back(a, where):
    return gather.launch(gather.launch(a, where, shape=SIZE), where, shape=SIZE)


@cuda.jit
def count(first, second, on_device, view):
    i = cuda.grid(1)
    first[i] += 1
    second[i] += 1
    on_device[i] += 1
    view[i] += 1


class Work:
    def __init__(self):
        self.kept, self.wrong = gk.asarray(VALUES[::-1]), 0
        self.reset()

    def reset(self):
        self.counters = [np.zeros(SIZE, np.float32), np.zeros(SIZE, np.int64)]
        self.counters += [cuda.to_device(np.zeros(SIZE)), cuda.to_device(np.zeros(2 * SIZE))[::2]]

    def run(self):
        self.wrong += self.kept.numpy().tolist() != VALUES[::-1].tolist()
        self.kept = gather.launch(VALUES, BACKWARDS, shape=SIZE)
        self.wrong += gather(self.kept, BACKWARDS, shape=SIZE).tolist() != VALUES.tolist()
        self.wrong += there_and_back(VALUES, BACKWARDS).tolist() != VALUES.tolist()
        self.wrong += float(ops.sum(self.kept)) != VALUES.sum()
        count[1, SIZE](*self.counters)

    def is_whole(self):
        return len(np.unique([np.asarray(counter) for counter in self.counters])) == 1


def is_noticed(sender, work, seconds):
    try:
        sender.stdin.write(f"{seconds}\n".encode())
        while not select.select([sender.stdout], [], [], 0)[0]:
            work.run()
        time.sleep(0.05)
    except KeyboardInterrupt:
        return True
    finally:
        sender.stdout.read(1)
    return False


def is_usable(device, work):
    def use():
        with device:
            work.run()
        done.set()

    done = threading.Event()
    other = threading.Thread(target=use, daemon=True)
    other.start()
    other.join(60)
    return done.is_set()


def measure(interrupts, backend):
    found = Counter(dict.fromkeys(["swallowed", "device unusable", "half applied", "wrong values"], 0))
    signal.signal(signal.SIGINT, signal.default_int_handler)
    command, device = [sys.executable, "-c", SENDER], None
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as sender:
        for _ in range(interrupts):
            if device is None:
                device = gk.Device(backend=backend).__enter__()
                work = Work()
                work.run()
                began = time.perf_counter()
                work.run()
                seconds = 2 * (time.perf_counter() - began)
            found["swallowed"] += not is_noticed(sender, work, seconds)
            if not is_usable(device, work):
                found["device unusable"] += 1
                device = None
                continue
            if not work.is_whole():
                found["half applied"] += 1
                work.reset()
            found["wrong values"] += work.wrong
            work.wrong = 0
    return found


if __name__ == "__main__":
    interrupts, backend = int([*sys.argv, 2000][1]), sys.argv[2] if len(sys.argv) > 2 else "gl"
    found = measure(interrupts, backend)
    print(f"Of {interrupts} interrupts:", ", ".join(f"{what} {n}" for what, n in found.items()))
    sys.exit(any(found.values()))
