"""Imported once, by the process from which workers are forked, so that each is born warm.

Polars starts threads when it is imported, and so must wait until after the fork.
"""

import gc
import signal

import sqlalchemy  # noqa: F401

import foldwise.operations.diagnose
import foldwise.operations.evaluate
import foldwise.operations.predict
import foldwise.operations.select  # noqa: F401
from foldwise.operations.warm_up import warm_up

warm_up()
gc.freeze()  # Collections would otherwise copy every shared page into every worker.
# Service managers signal every process, but requests under way must be allowed to finish.
signal.signal(signal.SIGTERM, signal.SIG_IGN)
