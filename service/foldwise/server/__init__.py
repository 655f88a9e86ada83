"""The HTTP service: routes, jobs, worker processes and storage."""
