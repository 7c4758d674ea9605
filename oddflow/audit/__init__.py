"""Review afterwards: the gate checks that something was said, and an audit whether it holds."""
