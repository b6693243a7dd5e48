"""The processor time of the calling thread, in seconds."""

import time

#: Pyodide has no such clock, but nor has it a second thread.
thread_time = getattr(time, "thread_time", time.perf_counter)
