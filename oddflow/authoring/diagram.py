"""Canon as a Mermaid diagram."""

from oddflow.canon.model import Canon


def mermaid(canon: Canon) -> str:
    """Nodes are numbered, because a mode may be named like one of Mermaid's keywords."""
    nodes = {mode: f"m{number}" for number, mode in enumerate(canon.modes)}
    lines = ["stateDiagram-v2", *(f'state "{mode}" as {node}' for mode, node in nodes.items())]
    lines.append(f"[*] --> {nodes[canon.start]}")
    for row in canon.transitions:
        lines.append(f"{nodes[row.from_mode]} --> {nodes[row.to_mode]}: {'<br>'.join((row.key, *row.prerequisites))}")
    return "\n    ".join(lines)
