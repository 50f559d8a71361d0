"""Every setting, with its default and its limits. The descriptions are the user's reference."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

AgentName = Literal["claude_code", "codex", "opencode", "pi", "cline", "openclaw"]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class LoopSettings(Section):
    autonomy: bool = Field(False, description="Call models and change skills unattended. `selftune init` turns it on.")
    paused: bool = Field(False, description="Hold all of that for now. `selftune pause` and `resume` set it.")

    @property
    def active(self) -> bool:
        """Whether anything may be spent or changed that the user did not ask for."""
        return self.autonomy and not self.paused


class ModelSettings(Section):
    backend: Literal["agent", "claude_code", "codex", "opencode", "pi", "openai", "command"] = Field(
        "agent", description="Who judges and proposes. With `agent`, a prompt goes only to the agent it was typed into."
    )
    model: str = Field("", description="The model that judges and proposes. Empty: the backend's default.")
    url: str = Field("", description="For `openai`: the base URL, such as `http://127.0.0.1:8080/v1`.")
    key_variable: str = Field("", description="For `openai`: the environment variable that holds the key.")
    command: list[str] = Field([], description="For `command`: a program that reads a prompt and prints the answer.")
    use_api_key: bool = Field(False, description="Bill an API key in the environment even if there is a login.")
    timeout_seconds: float = Field(120, gt=0, le=3600, description="How long one call or replay may take.")
    parallel: int = Field(4, ge=1, le=16, description="How many calls run at once.")

    @model_validator(mode="after")
    def _backend_is_complete(self) -> Self:
        if self.backend == "openai" and not self.url.startswith(("http://", "https://")):
            raise ValueError("the openai backend needs models.url, an http or https URL; set that first")
        if self.backend == "command" and not self.command:
            raise ValueError("the command backend needs models.command; set that first")
        return self


class BudgetSettings(Section):
    daily_calls: int = Field(100, ge=0, description="Unattended model calls and replays in any 24 hours.")
    daily_tokens: int = Field(5_000_000, ge=0, description="Unattended tokens in any 24 hours, cached ones included.")
    command_calls: int = Field(250, ge=0, description="Model calls and replays for one command that you run.")


class DetectSettings(Section):
    nudges: bool = Field(False, description="Tell the model of a skill when a prompt is like its confirmed misses.")


class PrivacySettings(Section):
    excluded_projects: list[str] = Field([], description="Folders whose sessions are never recorded. `*` and `~` work.")

    @field_validator("excluded_projects")
    @classmethod
    def _none_is_relative(cls, folders: list[str]) -> list[str]:
        for folder in folders:
            if folder != "~" and not folder.startswith(("/", "~/", "*")):
                raise ValueError(f"`{folder}` must start with /, ~/ or *, or it could be any folder of that name")
        return folders


class AgentSettings(Section):
    ignored: list[AgentName] = Field([], description="Agents to leave alone, such as `codex`.")
    environment: dict[str, str] = Field(
        {}, description="Variables that the agents need and a service would lack. `selftune init` fills it in."
    )


class Settings(Section):
    loop: LoopSettings = LoopSettings()
    models: ModelSettings = ModelSettings()
    budget: BudgetSettings = BudgetSettings()
    detect: DetectSettings = DetectSettings()
    privacy: PrivacySettings = PrivacySettings()
    agents: AgentSettings = AgentSettings()
