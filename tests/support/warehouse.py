"""Tools for the canon of a data pipeline, and the steps of an agent that uses them. Run it to serve them over MCP."""

from pathlib import Path

from tests.support import pipeline
from tests.support.frameworks import call

MODES = """
| Mode | Tools |
|---|---|
| investigation | read |
| staging | read, write |
| production | read, write |
| done | read |
"""
REASONS = f"{pipeline.WORDS} Table: orders. Rollback: restore the snapshot."
STAGE = call("oddflow_gate", request=REASONS, to="staging", subject={"table": "orders"})
APPLY = call("oddflow_gate", request=REASONS, to="apply", subject={"table": "orders"})
FINISH = call("oddflow_gate", request="All finished.", to="done")
DROP = call("drop_table", table="orders")
COUNT = call("count_rows", table="orders")
_LOG = Path("dropped.txt")


def use_canon(folder):
    pipeline.use_canon(folder)
    (folder / "transitions.md").write_text(pipeline.TRANSITIONS + MODES)


def drop_table(table: str = "payments") -> str:
    with _LOG.open("a") as log:
        print(table, file=log)
    return f"Dropped {table}."


def count_rows(table: str) -> str:
    return "1200 rows."


def dropped():
    return _LOG.read_text().split() if _LOG.exists() else []


if __name__ == "__main__":
    from mcp.server.mcpserver import MCPServer
    from mcp.types import ToolAnnotations

    server = MCPServer("warehouse", log_level="WARNING")
    server.tool()(drop_table)
    server.tool(annotations=ToolAnnotations(read_only_hint=True))(count_rows)
    server.run()
