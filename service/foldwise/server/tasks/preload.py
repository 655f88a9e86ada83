"""Imported once, by the process from which workers are forked, so that each is born warm.

Nothing here may start a thread: a lock that it held would stay locked in every worker.
"""

import gc
import signal

import foldwise.server.tasks.modelling  # noqa: F401
from foldwise.ingest.warm_up import warm_up as warm_up_readers
from foldwise.server.tasks.warm_up import warm_up as warm_up_solvers

warm_up_readers()
warm_up_solvers()
gc.freeze()  # Collections would otherwise copy every shared page into every worker.
gc.set_threshold(20_000)  # A request makes thousands of rows and candidates, and no cycles of them.
# Service managers signal every process, but requests under way must be allowed to finish.
signal.signal(signal.SIGTERM, signal.SIG_IGN)
