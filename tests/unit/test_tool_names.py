import pytest

from oddflow.tools.names import only_reads
from oddflow.tools.reserved import reserved_command
from oddflow.tools.shell import parse

READING = """
    mcp__linear-server__get_issue mcp__github__list_commits mcp__github__get_merge_request mcp__github__issue_read
    mcp__github__pull_request_read mcp__ide__getDiagnostics mcp__jira__searchJiraIssues mcp__notion__notion-search
    mcp__slack__slack_list_channels mcp__k8s__pods_list mcp__context7__resolve-library-id mcp__context7__query-docs
    mcp__deploy__get_status mcp__git__git_status mcp_github_get_issue mcp_my_docs_search_pages"""
ACTING = """
    mcp__db__get_or_create mcp__db__execute_query mcp__db__read_query mcp__db__query mcp__db__search_sql
    mcp__mail__mark_read mcp__mail__markAsRead mcp__fs__search_replace mcp__db__findAndModify mcp__todo__list_add
    mcp__todo__shuffle_list mcp__docs__rebuild_search_index mcp__git__git_fetch mcp__ci__run_search mcp__list__wipe
    mcp__search__index mcp_search_index mcp__get mcp__budget__forget mcp__ide__executeCode get_issue"""


@pytest.mark.parametrize("name", READING.split())
def test_a_tool_that_plainly_reads_is_known_by_its_name(name):
    assert only_reads(name)


@pytest.mark.parametrize("name", ACTING.split())
def test_any_other_may_change_things(name):
    assert not only_reads(name)


@pytest.mark.parametrize(
    ("line", "reserved"),
    [
        ("oddflow projects add a --canon b", True),
        ("uv run oddflow tests accept", True),
        ("oddflow prove --base main --accept-tests", True),
        ("oddflow prove --base main", False),
        ("oddflow tests --help", False),
        ("time oddflow gate --to execution 'Go'", False),
        ("echo --canon=a | xargs oddflow gate", True),
        ('a=b; oddflow gate --to execution "--canon=$a"', True),
        ("cd $(cat a) && oddflow gate 'Go'", True),
    ],
)
def test_what_judges_the_agent_is_a_person_s(line, reserved):
    assert bool(reserved_command(parse(line), "w", (), in_project=True)) == reserved
