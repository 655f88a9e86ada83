"""How a server is set up. Each field is read from `FOLDWISE_` and its name in capitals."""

from dataclasses import fields
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, NonNegativeInt, PositiveInt, SecretStr, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from foldwise.limits import Limits
from foldwise.machine import usable_cores, usable_memory
from foldwise.server.keys import owners_by_digest


def _split(entries: object) -> object:
    if isinstance(entries, str):
        return [entry.strip() for entry in entries.split(",") if entry.strip()]
    return entries


Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="FOLDWISE_", env_ignore_empty=True, frozen=True, hide_input_in_errors=True
    )

    api_keys: Annotated[tuple[SecretStr, ...], NoDecode, BeforeValidator(_split)] = ()
    api_keys_file: Path | None = None
    behind_gateway: bool = False
    allowed_hosts: Annotated[tuple[str, ...], NoDecode, BeforeValidator(_split)] = ()

    data_dir: Path = Path("foldwise-data")
    database_url: SecretStr | None = None
    blob_url: str | None = None
    dask_scheduler: str | None = None
    job_timeout_seconds: Seconds = 24 * 3600
    job_retention_seconds: Seconds = 7 * 24 * 3600
    job_lease_seconds: Annotated[Seconds, Field(ge=1)] = 10
    max_queued_jobs: PositiveInt = 1000
    max_stored_bytes: PositiveInt | None = None

    workers: PositiveInt = Field(default_factory=usable_cores)
    timeout_seconds: Seconds = 300
    shutdown_seconds: NonNegativeInt = 25
    max_queued_requests: PositiveInt = 128
    max_queued_bytes: PositiveInt = 2**30
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    max_body_bytes: PositiveInt = Limits.max_body_bytes
    max_cells: PositiveInt = Limits.max_cells
    max_columns: PositiveInt = Limits.max_columns
    max_depth: PositiveInt = Limits.max_depth
    max_candidates: PositiveInt = Limits.max_candidates
    max_total_memory_bytes: PositiveInt = Field(default_factory=usable_memory)
    max_memory_bytes: PositiveInt = Field(
        default_factory=lambda own: min(Limits.max_memory_bytes, own["max_total_memory_bytes"])
    )

    @property
    def model_cache_bytes(self) -> int:
        """Of each process that predicts."""
        return self.max_memory_bytes // 32

    @field_validator("api_keys")
    @classmethod
    def _check_keys(cls, keys: tuple[SecretStr, ...]) -> tuple[SecretStr, ...]:
        owners_by_digest(key.get_secret_value() for key in keys)
        return keys

    @property
    def has_keys(self) -> bool:
        return bool(self.api_keys or self.api_keys_file)

    @cached_property
    def is_shared(self) -> bool:
        """Whether there are several owners. A file of keys may name more at any time."""
        owners = owners_by_digest(key.get_secret_value() for key in self.api_keys).values()
        return self.api_keys_file is not None or len(set(owners)) > 1

    @cached_property
    def limits(self) -> Limits:
        return Limits(**{limit.name: getattr(self, limit.name) for limit in fields(Limits)})
