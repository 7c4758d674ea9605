"""``check`` and ``gate``."""

import os
import sys
from dataclasses import dataclass
from json import JSONDecodeError, loads
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from oddflow.canon.model import Canon
from oddflow.canon.tiers import load_canon
from oddflow.cli.options import CanonLocation, DatabaseUrl, Json, read_text
from oddflow.cli.output import explanation, say, say_json
from oddflow.config import read_config
from oddflow.engine.decision import evaluate
from oddflow.engine.request import MAX_TEXT_BYTES
from oddflow.engine.verdict import Verdict
from oddflow.errors import InvalidRequest
from oddflow.settings import read_settings

_EXIT_CODES = {"permitted": 0, "blocked": 1, "no_crossing": 3}
_Text = Annotated[str | None, Parameter(allow_leading_hyphen=True, help="The request. Default: standard input.")]


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Input:
    file: Path | None = None
    """Read the request from this file."""
    to: str | None = None
    """A mode or transition key that settles the target."""
    context: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None
    """Further evidence. It never picks the transition."""
    context_file: Path | None = None
    """A file of further evidence, such as a plan."""

    def request(self, text: str | None) -> str:
        if text is not None and text.startswith("--") and len(text.split()) == 1:
            raise InvalidRequest(f"Unknown option {text}.")
        if text is not None and self.file:
            raise InvalidRequest("Give the request as text or as --file, not both.")
        if text not in (None, "-"):
            return str(text)
        if text is None and not self.file and sys.stdin.isatty():
            raise InvalidRequest("Give the request as text, as --file or on standard input.")
        return read_text(self.file or Path("-"), MAX_TEXT_BYTES)

    def evidence(self) -> str:
        filed = read_text(self.context_file, MAX_TEXT_BYTES) if self.context_file else None
        return "\n\n".join(filter(None, (self.context, filed)))


_NO_INPUT = Input()


def check(
    text: _Text = None,
    /,
    *,
    given: Input = _NO_INPUT,
    current: Annotated[str | None, Parameter(help="The mode to judge from.")] = None,
    passed: Annotated[tuple[str, ...], Parameter(help="Assume that this prerequisite's proof passed.")] = (),
    failed: Annotated[tuple[str, ...], Parameter(help="Assume that this prerequisite's proof failed.")] = (),
    canon: CanonLocation = None,
    json: Json = False,
) -> int:
    """Judge a request without recording it, and without running any proof."""
    request, rules = given.request(text), _canon(canon)
    if current is not None and current.strip().lower() not in rules.modes:
        raise InvalidRequest(f"Canon has no mode {current!r}. Its modes are {', '.join(rules.modes)}.")
    results = dict.fromkeys(passed, True) | dict.fromkeys(failed, False)
    verdict = evaluate(
        request,
        rules,
        context=given.evidence(),
        current=current,
        to=given.to,
        proofs=results,
        configured=read_config().proofs,
    )
    return _report(verdict, json)


def gate(
    text: _Text = None,
    /,
    *,
    workflow: Annotated[
        str | None, Parameter(help="Whose mode is at stake. Without one there is no current mode.")
    ] = None,
    given: Input = _NO_INPUT,
    subject: Annotated[str | None, Parameter(help="A JSON object that says what the request is about.")] = None,
    key: Annotated[str | None, Parameter(help="Makes a repeat return the first verdict.")] = None,
    canon: CanonLocation = None,
    database_url: DatabaseUrl = None,
    json: Json = False,
) -> int:
    """Judge a request, and record the verdict."""
    from oddflow.agents.hooks.opening import request_from_shell
    from oddflow.gatekeeper import Gatekeeper
    from oddflow.gating.protocol import Request

    request = Request(
        text=given.request(text), to=given.to, context=given.evidence(), subject=_parsed(subject), key=key
    )
    if workflow is not None and canon is None and database_url is None:
        verdict = request_from_shell(workflow, request, os.environ)
        if verdict is not None:
            return _report(verdict, json)
    return _report(Gatekeeper(database_url, canon).client(workflow, door="command").request(request), json)


def _canon(location: str | None) -> Canon:
    if location is None and read_settings().api_url:
        from oddflow.gatekeeper import Gatekeeper

        return Gatekeeper().canon()
    return load_canon(location)


def _parsed(subject: str | None) -> Any:
    if subject is None:
        return None
    try:
        return loads(subject, object_pairs_hook=_without_repeats)
    except (JSONDecodeError, RecursionError) as error:
        raise InvalidRequest(f"""--subject takes a JSON object, such as '{{"table": "orders"}}': {error}.""") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(dict(pairs)) < len(pairs):
        raise InvalidRequest("The subject has a key twice, so it is unclear which value is meant.")
    return dict(pairs)


def _report(verdict: Verdict, json: bool) -> int:
    if json:
        say_json(verdict)
    else:
        say(*explanation(verdict))
    return _EXIT_CODES[verdict.outcome]
