"""What a tool or a shell command does, and whether a mode allows it. Nothing here touches the disk."""
