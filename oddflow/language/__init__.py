"""How text is read: markdown, tokens, cues and their scope, masking. It is pure, and knows no canon."""
