"""Settings of the interpreter and the kernel, for a process that does nothing but serve."""

import gc
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress


@contextmanager
def starting_patient_threads() -> Iterator[None]:
    """Threads started inside it get their share of the CPU, but do not preempt others when they wake.

    gRPC's threads wake several times for each call. On a busy machine they would stop the event loop each
    time, to hand it one event. Left to wait for a core, they hand over many at once.
    """
    with ExitStack() as stack:
        # A sandbox may refuse, which costs only speed.
        with suppress(OSError):
            if sys.platform == "linux" and os.sched_getscheduler(0) == os.SCHED_OTHER:
                # This is of the calling thread alone, and new ones inherit it.
                os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
                stack.callback(os.sched_setscheduler, 0, os.SCHED_OTHER, os.sched_param(0))
        yield


def tune_garbage_collector() -> None:
    """A batch of reads makes thousands of objects that die with it; the default would scan them all."""
    gc.freeze()
    gc.set_threshold(50_000, 20, 20)
