"""Canon as a Mermaid diagram."""

from oddflow.canon.model import Canon


def mermaid(canon: Canon) -> str:
    """Nodes are numbered, because a mode may be named like one of Mermaid's keywords."""
    nodes = {mode: f"m{number}" for number, mode in enumerate(canon.modes)}
    lines = ["stateDiagram-v2", *(f'state "{mode}" as {node}' for mode, node in nodes.items())]
    lines.append(f"[*] --> {nodes[canon.start]}")
    for row in canon.transitions:
        label = "<br>".join((row.key, *row.prerequisites))
        lines += [f"{nodes[source]} --> {nodes[row.to_mode]}: {label}" for source in row.from_modes]
    return "\n    ".join(lines)
