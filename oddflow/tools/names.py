"""What a tool's name says of it."""

import re
from typing import Literal

_WORD = re.compile(r"[A-Z]?[a-z\d]+|[A-Z]+\d*(?![a-z])")
_READING = "browse count describe fetch find get inspect list lookup read retrieve search show view"
_READING_PHRASE = re.compile(
    r"(?:^|_)(?:resolve_library_id|query_docs|git_(?:status|log|blame|diff(?:_staged|_unstaged)?)|directory_tree"
    r"|whoami|sequential_?thinking|browser_(?:snapshot|console_messages|network_requests))$"
)
# These may change things, or run a query or code of the agent's, wherever they stand in a name.
_ACTING = """
    accept ack acknowledge acquire activate add and append apply approve assign attach cancel claim clear click clone
    close configure consume convert copy create cypher deactivate decrement delete dequeue destroy disable dismiss
    download drop duplicate edit empty enable erase eval evaluate exec execute expire finish fix flush generate grant
    graphql increment init insert install invite invoke kick kill make mark migrate modify move mutate mutation
    navigate new or overwrite pause pay pop provision prune publish purge push put query rebuild regenerate register
    reindex reject reload remove rename renew reorder replace rerun reset resolve restart restore resume retry revert
    revoke rollback rotate save send set sql start stop submit subscribe sync terminate then toggle truncate
    unarchive unassign uninstall unlink unlock unpin unsubscribe update upload upsert wipe write"""
# Each is also a thing that can be read: 'get_commit' reads, and 'commit_list' may not.
_ALSO_THINGS = """
    archive block build call change check comment commit deploy export follow fork import label like link lock log
    merge open order patch pin post record refresh release reply report review run schedule share star store tag track
    transfer trigger"""
_LAST_VERBS = frozenset(("describe", "get", "list", "lookup", "read", "search"))

PYDANTIC_AI_TOOLS: dict[Literal["talk", "read"], str] = {
    "talk": "final_result load_capability search_tools",
    "read": """duckduckgo_search exa_answer exa_find_similar exa_get_contents exa_search read_mcp_skill_file
        tavily_search web_fetch x_search""",
}
"""The harmless tools that pydantic-ai ships, by kind."""


def kind_of(name: str) -> Literal["talk", "read"] | None:
    """For a tool that its client or framework does not vouch for."""
    for kind, tools in PYDANTIC_AI_TOOLS.items():
        if name in tools.split():
            return kind
    if only_reads(name):
        return "read"
    return None


def words_of_tool(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]


def only_reads(name: str) -> bool:
    """Whether it is an MCP tool that by its name plainly only reads.

    Claude Code and Codex name one ``mcp__server__tool``. Gemini CLI writes ``mcp_server_tool``.
    """
    if name.startswith("mcp__"):
        words = words_of_tool(name.split("__", 2)[-1]) if name.count("__") > 1 else []
    elif name.startswith("mcp_"):
        words = words_of_tool(name.removeprefix("mcp_").partition("_")[2])
    else:
        return False
    phrase = _READING_PHRASE.search("_".join(words))
    if phrase:
        return _are_mere_things(phrase.string[: phrase.start()].split("_"))
    verb = next((place for place, word in enumerate(words) if word in _READING.split()), None)
    if verb is None or not _are_mere_things(words[:verb]) or not set(words).isdisjoint(_ACTING.split()):
        return False
    # Some of these verbs are things too, and may follow a verb that is not listed: 'shuffle_list'.
    if verb and words[verb] in ("browse", "count", "show", "view"):
        return False
    if 0 < verb == len(words) - 1:
        return words[verb] in _LAST_VERBS and (words[verb] not in ("list", "read") or _is_subject(words[:verb]))
    return True


def _are_mere_things(words: list[str]) -> bool:
    return set(words).isdisjoint(f"{_ACTING} {_ALSO_THINGS}".split())


def _is_subject(words: list[str]) -> bool:
    """Whether they name what is listed or read: in the plural, or as the forges' tools do."""
    return words[-1].endswith("s") or words[-1] in ("issue", "request", "file", "project", "user", "page")
