"""How the report and the dashboard fill their pages. Both show a verdict's evidence by ``evidence.html``."""

from jinja2 import BaseLoader, ChoiceLoader, Environment, PackageLoader, StrictUndefined

from oddflow.engine.subject import as_text
from oddflow.export import excerpt_of_lines, inert, title_of


def environment(*loaders: BaseLoader) -> Environment:
    """Everything is escaped, and no control character is let through, so users' text stays text."""
    templates = Environment(
        loader=ChoiceLoader([*loaders, PackageLoader("oddflow.report", ".")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_as_text,
    )
    templates.filters |= {"number": "{:,}".format, "excerpt": excerpt_of_lines, "json": as_text, "title_of": title_of}
    return templates


def _as_text(value: object) -> object:
    if type(value) is str:  # and not markup that a macro has made
        return inert(value)
    return value
