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


def fetch_model(into: Path) -> bool:
    """Fill `into`, or remove it and return False if the user declined the model or the hub cannot be reached."""
    choice = os.environ.get(CHOICE, "")
    if choice.lower() == "none":
        sources = {}
    elif choice:
        sources = {name: Path(choice).expanduser() / name for name in CHECKSUMS}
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
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import LocalEntryNotFoundError

    def files(*, cached: bool) -> dict[str, Path]:
        return {
            name: Path(hf_hub_download(REPOSITORY, name, revision=REVISION, token=False, local_files_only=cached))
            for name in CHECKSUMS
        }

    with contextlib.suppress(LocalEntryNotFoundError):
        return files(cached=True)
    _announce(f"downloading {REPOSITORY} (24 MB) from Hugging Face. To install without it, set {CHOICE}=none.")
    try:
        return files(cached=False)
    except Exception as error:  # noqa: BLE001 - whatever a network or proxy does, the install can go on
        _announce(
            f"the download failed ({type(error).__name__}), so fewer misses will be found. "
            f"Install again when online, or set {CHOICE} to a folder that holds the model."
        )
        return {}


def _verified(source: Path, name: str) -> bytes:
    content = source.read_bytes() if source.is_file() else b""
    if hashlib.sha256(content).hexdigest() != CHECKSUMS[name]:
        raise SystemExit(
            f"selftune: {source.absolute()} is missing, or is not {name} of {REPOSITORY} at {REVISION}. "
            f"Replace it, or set {CHOICE}=none to install without the sentence model."
        )
    return content


def _announce(message: str) -> None:
    print(f"selftune: {message}", file=sys.stderr)
    if not sys.stderr.isatty():  # installers hide what a build prints
        with contextlib.suppress(OSError), open("/dev/tty", "w") as terminal:
            print(f"\nselftune: {message}", file=terminal)
