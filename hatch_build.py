"""Adds what is not in the repository to a build: the compiled relay and the sentence model."""

import runpy
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

RELAY, MODEL = "hooks/selftune-relay", "sentence_model/files"


class BundleHook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        # The checkout is not on the path during a build.
        relay, model = (
            runpy.run_path(f"{self.root}/{it}") for it in ("hooks/build_relay.py", "sentence_model/fetch.py")
        )
        self.scratch = tempfile.TemporaryDirectory()
        editable = version == "editable"
        made = Path(self.root if editable else self.scratch.name)
        (made / RELAY).parent.mkdir(exist_ok=True)
        has_relay = relay["compile_relay"](Path(self.root, "hooks/relay.c"), made / RELAY)
        has_model = model["fetch_model"](made / MODEL)
        if not has_relay:
            self.app.display_warning("No working C compiler: hooks will use the slower Python relay.")
        if editable:
            return
        if has_relay:
            build_data["force_include"][str(made / RELAY)] = f"selftuned/bundled/{RELAY}"
            build_data["pure_python"] = False
            build_data["tag"] = f"py3-none-{relay['platform_tag']()}"
        if has_model:
            build_data["force_include"][str(made / MODEL)] = f"selftuned/bundled/{MODEL}"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.scratch.cleanup()
