"""From bytes to a validated request and typed tables."""

import os

# Arrow's own allocators reserve a gigabyte of address space, and start a thread before we fork.
os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
os.environ.setdefault("JE_ARROW_MALLOC_CONF", "background_thread:false")
