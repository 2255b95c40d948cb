"""Where an encoder's files are: in a Hugging Face repository, or in a folder laid out like one."""

from pathlib import Path

HUB, LOCAL = "hf-hub:", "local-dir:"


def has_files(model: str) -> bool:
    """Whether `model` names a repository or a folder, rather than one of timm's own models."""
    return model.startswith((HUB, LOCAL))


def locate(model: str) -> tuple[str, str | None]:
    """Return the folder or the repository, and any revision that follows the repository's `@`."""
    if model.startswith(LOCAL):
        return model.removeprefix(LOCAL), None
    repository, _, revision = model.removeprefix(HUB).partition("@")
    return repository, revision or None


def model_file(model: str, name: str) -> Path:
    """Return one of the model's files, downloading it if need be."""
    place, revision = locate(model)
    if model.startswith(LOCAL):
        return Path(place, name)
    from huggingface_hub import hf_hub_download

    return Path(hf_hub_download(place, name, revision=revision))
