from tests.jobs.fixtures import *  # noqa: F403
