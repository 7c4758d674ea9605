"""All in which the coding clients differ. Every hook call imports this, so it imports nothing of oddflow's."""

import os
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    from oddflow.tools.policy import ToolKind

Moment = Literal["start", "prompt", "before_tool", "after_tool", "stop"]


class PlanMode(NamedTuple):
    tool: str
    """The one that puts a plan to the person. It is empty if no hook is told of that."""
    files: str
    """Where the client keeps plans, under its own folder."""
    approval: str = ""
    """What the tool's result begins with if the person approved. Without it, only an approval has a result."""
    folder_variable: str = ""
    """Names the folder from which a plan's file name is counted."""


class Client(NamedTuple):
    name: str
    title: str
    settings: str
    """The project's file that holds the hooks."""
    switches: tuple[str, ...]
    """Other files by which hooks can be switched off. They lie beside the settings, or in the user's own folder."""
    home_variable: tuple[str, str]
    """The variable that moves the user's own folder, and the path from its value to that folder."""
    project_variable: str
    events: dict[Moment, str]
    tools: "dict[ToolKind, str]"
    plan_mode: PlanMode | None = None
    off: tuple[tuple[str, ...], bool] | None = None
    """The setting that switches all hooks off, and the value that does it."""
    ticks_per_second: int = 1
    """The unit of a hook's timeout."""
    fail_closed: dict[str, str] = {}  # noqa: RUF012 (a NamedTuple's default is no class attribute)
    """Settings by which a hook that fails or times out refuses the tool."""
    default_timeout: int = 600
    """In seconds, for a hook whose settings give none."""
    plan_approvals: tuple[str, ...] = ()
    """How the prompt begins by which it says that the person has approved a plan."""
    hiding_tools: tuple[str, ...] = ()
    """Tools that only talk, but can run a command that no hook sees."""
    scheduling_tools: tuple[str, ...] = ()
    """Tools whose argument ``prompt`` comes back later as if the person had written it."""
    has_open_shells: bool = False
    """Whether the agent can type into a command that it has started, unseen by any hook."""
    local_settings: str = ""
    """A second file for the hooks, which is not committed, and which a subfolder and a worktree load too."""
    own_switches: tuple[str, ...] = ()
    """Like ``switches``, in the user's own folder alone."""
    has_comments: bool = False
    """Whether its settings may."""
    trust: str = ""
    """What the person must do before the hooks fire."""
    trust_file: str = ""
    """The file in the user's own folder that says which hooks they trust."""

    @property
    def folder(self) -> str:
        return self.settings.partition("/")[0]

    @property
    def own_folder(self) -> str:
        """Where it keeps the user's settings and plans."""
        variable, below = self.home_variable
        moved = os.environ.get(variable)
        folder = f"{moved}/{below}" if moved else os.path.expanduser(f"~/.{self.name}")  # noqa: PTH111 (slow import)
        return os.path.realpath(folder)


_CLAUDES_EVENTS: dict[Moment, str] = {
    "start": "SessionStart",
    "prompt": "UserPromptSubmit",
    "before_tool": "PreToolUse",
    "after_tool": "PostToolUse",
    "stop": "Stop",
}

# A tool that starts a subagent only talks: the subagent's own tools come through the same hooks.
_CLIENTS = (
    Client(
        name="claude",
        title="Claude Code",
        settings=".claude/settings.json",
        switches=("settings.local.json", "settings.json"),
        home_variable=("CLAUDE_CONFIG_DIR", ""),
        project_variable="CLAUDE_PROJECT_DIR",
        events=_CLAUDES_EVENTS,
        tools={
            "talk": """AskUserQuestion EnterPlanMode ExitPlanMode TodoWrite TaskCreate TaskGet TaskList TaskUpdate
                TaskOutput TaskStop Agent Task ListAgents SendMessage ReportFindings ToolSearch Skill
                StructuredOutput TodoRead KillShell KillBash PushNotification ProposeGoal ScheduleWakeup
                RefreshMcpTools""",
            "read": """Read Glob Grep LS LSP NotebookRead WebFetch WebSearch BashOutput CronList ListMcpResourcesTool
                ReadMcpResourceTool ReadMcpResourceDir ReadMcpResourceDirTool ReadNotifications""",
            "write": "Write Edit MultiEdit NotebookEdit",
            "run": "Bash Monitor",
        },
        plan_mode=PlanMode("ExitPlanMode", "plans/*.md"),
        off=(("disableAllHooks",), True),
        fail_closed={"onFailure": "block"},
        plan_approvals=("Implement the following plan:",),
        hiding_tools=("Skill",),
        scheduling_tools=("ScheduleWakeup", "CronCreate"),
        local_settings=".claude/settings.local.json",
    ),
    Client(
        name="codex",
        title="Codex",
        settings=".codex/hooks.json",
        switches=("hooks.json", "config.toml"),
        home_variable=("CODEX_HOME", ""),
        project_variable="",
        events=_CLAUDES_EVENTS,
        tools={
            "talk": """update_plan request_user_input spawn_agent send_input send_message wait wait_agent resume_agent
                list_agents close_agent tool_search""",
            "read": """view_image web_search read_file list_dir grep_files list_mcp_resources
                list_mcp_resource_templates read_mcp_resource""",
            "write": "apply_patch",
            "run": "Bash",
        },
        plan_approvals=("Implement the plan.",),
        has_open_shells=True,
        trust="Codex skips a hook that you have not trusted, and says nothing. Trust this project, then run /hooks.",
        trust_file="config.toml",
    ),
    Client(
        name="gemini",
        title="Gemini CLI",
        settings=".gemini/settings.json",
        switches=("settings.json", "trustedFolders.json"),
        home_variable=("GEMINI_CLI_HOME", ".gemini"),
        project_variable="GEMINI_PROJECT_DIR",
        events={
            "start": "SessionStart",
            "prompt": "BeforeAgent",
            "before_tool": "BeforeTool",
            "after_tool": "AfterTool",
            "stop": "AfterAgent",
        },
        tools={
            "talk": """ask_user enter_plan_mode exit_plan_mode write_todos update_topic activate_skill invoke_agent
                complete_task""",
            "read": """read_file read_many_files list_directory glob grep_search search_file_content web_fetch
                google_web_search get_internal_docs list_mcp_resources read_mcp_resource""",
            "write": "write_file replace",
            "run": "run_shell_command",
        },
        plan_mode=PlanMode("exit_plan_mode", "tmp/**/plans/*.md", "Plan approved", "GEMINI_PLANS_DIR"),
        off=(("hooksConfig", "enabled"), False),
        ticks_per_second=1000,
        default_timeout=60,
        has_comments=True,
        trust="Gemini CLI runs a project's hooks only in a folder that you trust.",
    ),
    Client(
        name="copilot",
        title="Copilot CLI",
        settings=".github/hooks/oddflow.json",
        switches=("hooks/oddflow.json", "copilot/settings.json", "copilot/settings.local.json"),
        own_switches=("config.json", "settings.json"),
        home_variable=("COPILOT_HOME", ""),
        project_variable="COPILOT_PROJECT_DIR",
        events=_CLAUDES_EVENTS,
        tools={  # it gives some of its tools Claude's names; 'sql' keeps its own list of things to do
            "talk": """AskUserQuestion TodoWrite Agent Task Skill ask_user exit_plan_mode report_intent task_complete
                skill task sql list_agents read_agent write_agent stop_bash""",
            "read": """Read Glob Grep WebFetch WebSearch view glob grep rg lsp web_fetch web_search read_bash list_bash
                session_store_sql fetch_copilot_cli_documentation""",
            "write": "Write Edit create edit apply_patch",
            "run": "Bash bash",
        },
        plan_mode=PlanMode("", "session-state/*/plan.md"),
        off=(("disableAllHooks",), True),
        default_timeout=30,
        trust="Copilot CLI runs a project's hooks only in a folder that you trust.",
    ),
)
CLIENTS = {client.name: client for client in _CLIENTS}
MOMENTS = {event: moment for client in _CLIENTS for moment, event in client.events.items()}
