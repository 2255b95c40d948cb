"""What each SLURM worker asks for."""

from pydantic import Field

from asc_kedro.runtime.records import Settings


class SlurmSettings(Settings):
    """One worker's allocation. It has one GPU, unless `runtime.device` is `cpu`."""

    partition: str | None = None
    """By default, the cluster's own."""
    account: str | None = None
    """By default, your own."""
    cpus: int = Field(default=8, ge=1)
    """Cores, which read tiles while the GPU works."""
    memory_gb: int = Field(default=32, ge=1)
    """Main memory."""
    minutes: int = Field(default=240, ge=3)
    """The time limit. A worker that reaches it is replaced, and its job resumed."""
    options: dict[str, bool | str] = {}  # noqa: RUF012
    """Further options of `sbatch`, such as `{qos: long, gres: "gpu:a100:1"}`. `false` removes one, such as `mem`."""
    setup: tuple[str, ...] = ()
    """Shell lines to run first, such as `module load cuda`."""
