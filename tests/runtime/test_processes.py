"""Threads, processes, Dask and running out of memory."""

import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support.scripts import ROOT, linux_only, run_python, run_script

import glkernel as gk
from glkernel import thread


@gk.kernel
def shifted(a, by):
    return a[thread.x] + by


@gk.kernel
def pick(a, at):
    return a[at[0]]


def test_eight_threads_make_ten_thousand_mixed_calls(open_device):
    devices = open_device("webgl1"), open_device("minimal")
    passed_around = {}

    def work(seed):
        rng = np.random.default_rng(seed)
        for call in range(1250):
            data = rng.integers(0, 1000, rng.integers(1, 40)).astype(np.float32)
            n = len(data)
            with devices[rng.integers(2)]:
                if call % 5 == 0:
                    assert_array_equal(shifted(data, float(seed), shape=n), data + seed)
                elif call % 5 == 1:
                    # Whichever thread comes next reads and drops it, perhaps on the other device.
                    passed_around[rng.integers(4)] = shifted.launch(data, 1.0, shape=n), data + 1
                elif call % 5 == 2:
                    array, expected = passed_around.pop(rng.integers(4), (data, data))
                    assert_array_equal(shifted(array, 2.0, shape=len(array)), expected + 2)
                elif call % 5 == 3:
                    array = gk.asarray(np.zeros(n))
                    array.write(data)
                    assert_array_equal(array, data)
                elif call % 50 == 4:
                    with pytest.raises(IndexError, match=str(100 + seed)):
                        pick(data, [100 + seed], shape=1)
                else:
                    assert pick(data, [n - 1], shape=1) == data[-1]

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-4)
    try:
        with ThreadPoolExecutor(8) as threads:
            list(threads.map(work, range(8)))
    finally:
        sys.setswitchinterval(interval)


PRELUDE = """
        import multiprocessing, os, sys, threading
        import numpy as np
        import glkernel as gk

        GAIN = 3.0

        def scaled(v):
            return GAIN * v

        @gk.kernel
        def amplify(a):
            return scaled(a[gk.thread.index])
"""


@linux_only
def test_a_forked_child_gets_a_result_or_is_told_to_spawn(tmp_path):
    script = """
        def attempt(*calls):
            if os.fork() == 0:
                for call in calls:
                    try:
                        print(call().tolist(), flush=True)
                    except gk.DeviceError as error:
                        print("spawn" in str(error), flush=True)
                sys.exit(0)  # which runs exit handlers, the driver's among them
            assert os.wait()[1] == 0

        def run():
            return amplify([1.0], shape=1)

        attempt(run)
        array = amplify.launch([2.0], shape=1)
        held, release = threading.Event(), threading.Event()

        def hold():
            with array.device._runtime.hold():
                held.set()
                release.wait()

        threading.Thread(target=hold).start()
        held.wait()
        attempt(run, array.numpy, gk.Device, gk.adapters, lambda: amplify.reference([1.0], shape=1))
        release.set()
        print(array.numpy().tolist())
    """
    printed = run_script(tmp_path, PRELUDE + script).stdout
    assert printed.split() == ["[3.0]", "True", "True", "True", "True", "[3.0]", "[6.0]"]


def test_kernels_pipelines_and_arrays_from_main_run_in_a_spawned_process(tmp_path):
    script = """
        def run(job, *args, **kwargs):
            return job.launch(*args, **kwargs)

        if __name__ == "__main__":
            GAIN = 5.0

            @gk.pipeline
            def twice(a):
                return amplify.launch(amplify.launch(a, shape=a.shape), shape=a.shape)

            with multiprocessing.get_context("spawn").Pool(1) as pool:
                print(pool.apply(run, (amplify, gk.asarray([1.0])), {"shape": 1}).numpy())
                print(pool.apply(twice, ([1.0],)))
                try:
                    pool.apply(amplify, ([1.0],), {"shape": 2})
                except IndexError as error:
                    print(error.thread)
    """
    assert run_script(tmp_path, PRELUDE + script).stdout.split() == ["[5.]", "[25.]", "(1,)"]


@linux_only
def test_ctrl_c_at_any_moment_leaves_the_device_right(tmp_path):
    script = """
        import random, signal, sys

        @gk.kernel
        def gather(a, where):
            return a[where[gk.thread.x]]

        def work(n):
            a = np.arange(n, dtype=np.float32)
            assert (amplify(gather.launch(a, np.arange(n)[::-1], shape=n), shape=n) == 3 * a[::-1]).all()

        sizes = 5, 64, 300
        for n in sizes:
            work(n)
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        sys.unraisablehook = lambda _: None  # for one that strikes in a finaliser
        random.seed(0)
        interrupts = 0
        for _ in range(1500):
            try:
                signal.setitimer(signal.ITIMER_REAL, random.uniform(1e-5, 4e-4))
                for n in sizes:
                    work(n)
                signal.setitimer(signal.ITIMER_REAL, 0)
            except KeyboardInterrupt:
                interrupts += 1
            work(random.choice(sizes))
        assert interrupts
    """
    run_script(tmp_path, PRELUDE + script)


def test_exit_is_clean_with_arrays_alive_and_draws_under_way(tmp_path):
    script = """
        ready = threading.Event()

        def forever():
            while True:
                amplify(np.ones(1000), shape=1000)
                ready.set()

        threading.Thread(target=forever, daemon=True).start()
        ready.wait()
        with gk.Device():
            kept = [gk.asarray(np.ones((2048, 2048)))]
            kept += [amplify.launch(kept[0], shape=(2048, 2048)) for _ in range(4)]
            kept.append(kept)
    """
    assert run_script(tmp_path, PRELUDE + script).stderr == ""


@linux_only
def test_out_of_memory_under_a_cap(tmp_path):
    software = [adapter for adapter in gk.adapters() if adapter.software]
    script = """
        import resource

        shape, size = (2048, 4096), 32 << 20
        ones = np.broadcast_to(np.float32(1), shape)
        first = amplify.launch(ones, shape=shape)
        device = first.device
        spare = [gk.asarray(ones[: 2040 + i]) for i in range(4)]
        del spare
        device.synchronize()
        with open("/proc/self/statm") as status:
            used = int(status.read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + size * 3 // 2, resource.RLIM_INFINITY))
        kept = []
        try:
            while len(kept) < 100:
                kept.append(amplify.launch(first, shape=shape))
        except gk.DeviceError as error:
            assert "out of device memory" in str(error), error
        # The cap alone leaves room for one, so the others took the place of the pool's spare textures.
        assert 5 <= len(kept) < 100, len(kept)
        assert device.memory_used == (1 + len(kept)) * size
        resource.setrlimit(resource.RLIMIT_AS, (used + size * 4, resource.RLIM_INFINITY))
        assert (first.numpy() == 3).all() and (kept[-1].numpy() == 9).all()
        del kept
        assert (amplify(first, shape=shape) == 9).all()
    """
    if software:
        run_script(tmp_path, PRELUDE + script, GLKERNEL_ADAPTER=str(software[0].index))
    else:
        # A GPU's own memory is beyond the reach of an address-space cap.
        assert_out_of_memory_with_a_budget()


def assert_out_of_memory_with_a_budget():
    with gk.Device() as device:
        create = device._runtime.executor.create_texture

        def within_budget(width, height, format):
            if device._runtime.pool.bytes + width * height * 16 > 4 << 20:
                raise gk.DeviceError("out of device memory")
            return create(width, height, format)

        device._runtime.executor.create_texture = within_budget
        gk.asarray(np.ones((768, 1024)))
        kept = gk.asarray(np.ones((512, 1024)))
        with pytest.raises(gk.DeviceError, match="live arrays hold 2,097,152"):
            gk.asarray(np.ones((1024, 1024)))
        assert (kept.numpy() == 1).all()
        assert shifted([1.0], 1.0, shape=1) == [2]


def test_the_pool_is_emptied_before_memory_counts_as_spent():
    assert_out_of_memory_with_a_budget()


def test_dask_streams_an_array_larger_than_the_texture_limit(tmp_path):
    data = np.random.default_rng(0).random((601, 523), np.float32)
    np.save(tmp_path / "in.npy", data)
    options = "--input in.npy --output out.npy --chunk 200 --max-texture-size 128".split()
    printed = run_python(ROOT / "examples" / "dask_stencil.py", *options, cwd=tmp_path).stdout
    assert "too large for one texture" in printed
    padded = np.pad(data.astype(float), 1, "edge")
    expected = sum(padded[y : y + 601, x : x + 523] for y in range(3) for x in range(3)) / 9
    np.testing.assert_allclose(np.load(tmp_path / "out.npy"), expected, rtol=1e-6)
