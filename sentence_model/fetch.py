"""Gets the sentence model for a build, so that the installed program never has to download anything."""

import contextlib
import hashlib
import os
import shutil
import sys
from pathlib import Path

CHOICE = "SELFTUNE_SENTENCE_MODEL"
REPOSITORY, REVISION = "Xenova/all-MiniLM-L6-v2", "751bff37182d3f1213fa05d7196b954e230abad9"
CHECKSUMS = {
    "onnx/model_quantized.onnx": "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
    "tokenizer.json": "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
}
_PATIENCE_SECONDS = 10


def fetch_model(into: Path) -> bool:
    """Fill `into`, or remove it and return False if the user declined the model or the hub cannot be reached."""
    choice = os.environ.get(CHOICE, "")
    if choice.lower() == "none":
        sources = {}
    elif choice:
        if not (folder := Path(choice).expanduser()).is_absolute():  # an installer builds in a folder of its own
            raise SystemExit(f"selftune: {CHOICE} is {choice}. Set it to a folder's full path, or to none.")
        sources = {name: folder / name for name in CHECKSUMS}
    elif _are_sound({name: into / name for name in CHECKSUMS}):
        return True
    else:
        sources = _download()
    contents = {name: _verified(source, name) for name, source in sources.items()}
    shutil.rmtree(into, ignore_errors=True)
    for name, content in contents.items():
        (into / name).parent.mkdir(parents=True, exist_ok=True)
        (into / name).write_bytes(content)
    if contents:
        shutil.copy(Path(__file__).with_name("NOTICE"), into)
    return bool(contents)


def _download() -> dict[str, Path]:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # read on import; or even a cached model would call the hub
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url
    from huggingface_hub.errors import LocalEntryNotFoundError

    def files(**how: bool) -> dict[str, Path]:
        return {
            name: Path(hf_hub_download(REPOSITORY, name, revision=REVISION, token=False, **how)) for name in CHECKSUMS
        }

    with contextlib.suppress(LocalEntryNotFoundError):
        if _are_sound(cached := files(local_files_only=True)):
            return cached
    _announce(f"downloading {REPOSITORY} (24 MB) from Hugging Face. To install without it, set {CHOICE}=none.")
    try:
        # The download would retry a silent network for minutes.
        get_hf_file_metadata(hf_hub_url(REPOSITORY, "tokenizer.json", revision=REVISION), False, _PATIENCE_SECONDS)
        return files(force_download=True)
    except Exception as error:  # noqa: BLE001 - whatever a network or proxy does, the install can go on
        _announce(
            f"Hugging Face could not be reached ({type(error).__name__}), so fewer misses will be found. To add the "
            f"model, repeat the install with --force-reinstall --no-cache-dir, online or with {CHOICE} set to a copy."
        )
        return {}


def _are_sound(sources: dict[str, Path]) -> bool:
    return all(_is_sound(source, name) for name, source in sources.items())


def _is_sound(source: Path, name: str) -> bool:
    return source.is_file() and hashlib.sha256(source.read_bytes()).hexdigest() == CHECKSUMS[name]


def _verified(source: Path, name: str) -> bytes:
    if not _is_sound(source, name):
        raise SystemExit(
            f"selftune: {source} is missing, or is not {name} of {REPOSITORY} at {REVISION}. "
            f"Install again with a sound copy or network, or set {CHOICE}=none to go without the sentence model."
        )
    return source.read_bytes()


def _announce(message: str) -> None:
    print(f"selftune: {message}", file=sys.stderr)
    if not sys.stderr.isatty():  # installers hide what a build prints
        with contextlib.suppress(OSError), open("/dev/tty", "w") as terminal:
            print(f"\nselftune: {message}", file=terminal)
