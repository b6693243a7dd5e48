"""Runs measurements in another process, so that one which hangs can be stopped."""

import multiprocessing
import os
import tempfile
from concurrent.futures import ProcessPoolExecutor, TimeoutError


class Worker:
    """A process with empty glkernel caches and extra environment variables. A failure replaces it."""

    #: How many calls have failed, in all workers.
    failures = 0

    def __init__(self, **environment):
        self.cache, self.pool = tempfile.TemporaryDirectory(), None
        self.environment = {"GLKERNEL_CACHE_DIR": self.cache.name, **environment}

    def call(self, seconds, function, *args):
        """The function's result. Raises what it raises, or `TimeoutError`."""
        if not self.pool:
            spawn = multiprocessing.get_context("spawn")
            self.pool = ProcessPoolExecutor(1, spawn, _set_environment, (self.environment,))
        future = self.pool.submit(function, *args)
        try:
            return future.result(seconds)
        except BaseException as error:
            for process in self.pool._processes.values():
                process.kill()
            self.pool = None
            Worker.failures += 1
            if isinstance(error, TimeoutError):
                raise TimeoutError(f"stopped after {seconds:g} s") from None
            raise

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.pool:
            self.pool.shutdown()
        self.cache.cleanup()


def _set_environment(variables):
    os.environ.update(variables)
