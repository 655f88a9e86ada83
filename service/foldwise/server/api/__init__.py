"""HTTP: thin routers, errors as problem+json, authentication and telemetry."""
