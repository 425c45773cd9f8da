"""The plugin's settings, at the top level of `config.json`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal

from attrs import field, frozen

from kernforge.settings import setting

RuleVerdict = Literal["allow", "ask", "deny"]


@frozen
class PermissionRules:
    """Verdicts by pattern: of a command for `shell`, and of a file for `read` and `edit`."""

    shell: Mapping[str, RuleVerdict] = field(factory=dict)
    read: Mapping[str, RuleVerdict] = field(factory=dict)
    edit: Mapping[str, RuleVerdict] = field(factory=dict)


@frozen
class McpServer:
    """A program to start (`command`) or an address to reach (`url`).

    `env_vars` names the variables of our own environment that the program may see.
    """

    name: str
    command: str = ""
    args: tuple[str, ...] = ()
    env: Mapping[str, str] = field(factory=dict)
    env_vars: tuple[str, ...] = ()
    cwd: str = ""
    url: str = ""
    bearer_token_env_var: str = ""
    http_headers: Mapping[str, str] = field(factory=dict)
    disabled: bool = False


@frozen
class AgentSettings:
    permission_mode: str = setting("plan", "What the agent may do: plan, edit or full.", "personal")
    permission_rules: PermissionRules = setting(
        PermissionRules(), "Commands and files that the agent must ask for, or leave alone."
    )
    progress_display: Literal["quiet", "compact", "auto", "stream"] = setting(
        "quiet", "How much of the agent's activity stays on screen.", "any"
    )
    shell: str = setting("", "bash, powershell or cmd; by default the system's.", "personal")
    shell_timeout_seconds: int = setting(600, "How long one of the agent's commands may run.")
    max_tool_iterations: int = setting(0, "Model calls for one request; 0 means no limit.")
    auto_compact_chars: int = setting(
        0, "Summarise a conversation this long; 0 means when the model's context is nearly full."
    )
    memory_files: tuple[str, ...] = setting((), "More instruction files for the agent to read.")
    skill_paths: tuple[str, ...] = setting((), "More folders that hold skills.")
    enabled_skills: tuple[str, ...] = setting((), "Skills that apply to every request.")
    mcp_servers: tuple[McpServer, ...] = setting((), "MCP servers for the agent.", "personal")
