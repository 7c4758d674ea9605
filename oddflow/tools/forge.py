"""What a request to GitHub's or GitLab's API does, when it is made with ``gh api`` or ``glab api``."""

import re
from collections.abc import Sequence

from oddflow.tools.arguments import Arguments, split
from oddflow.tools.shell_words import Word

_FIELDS = "-f --raw-field -F --field"
_VALUED = f"{_FIELDS} -X --method -H --header --input -q --jq -t --template -p --preview --hostname --cache"
_FLAGS = "-i --include --paginate --slurp --silent --verbose"
_ID = r"[^/]+"
# By the method and the end of the address, or by the mutation's name: the command that does the same.
_SAME_AS = {
    r"POST (.*/)?(pulls|merge_requests)|createPullRequest|mergeRequestCreate": "create",
    rf"PUT .*/(pulls|merge_requests)/{_ID}/merge"
    r"|mergePullRequest|enablePullRequestAutoMerge|enqueuePullRequest|mergeRequestAccept": "merge",
}


def request_of(words: Sequence[Word]) -> Arguments:
    return split(words, _VALUED)


def only_asks(words: Sequence[Word]) -> bool:
    """Whether it is a GET, or a GraphQL query that is written out and has no mutation."""
    request = request_of(words)
    if not _shows_its_options(words, request) or not request.has_only(f"{_VALUED} {_FLAGS}") or request.has("--input"):
        return False
    if any(not header.literal or "method" in header.text.lower() for header in request.values("-H --header")):
        return False
    if request.operands == [Word("graphql")]:
        fields = request.values(_FIELDS)
        queries = [field for field in fields if field.text.startswith("query") or not _shows_its_name(field)]
        return bool(queries) and all(map(_is_query, queries))
    return _method(request) in ("GET", "HEAD")


def action_on_pull_request(request: Arguments) -> str | None:
    """``create`` or ``merge``, if the request does that."""
    address = "".join(operand.text for operand in request.operands[:1]).partition("?")[0].rstrip("/")
    doings = [f"{_method(request)} {address}"]
    if address.endswith("graphql"):
        doings = [name for field in request.values(_FIELDS) for name in re.findall(r"\b(\w+)\s*+\(", field.text)]
    return next((action for pattern, action in _SAME_AS.items() for it in doings if re.fullmatch(pattern, it)), None)


def field(request: Arguments, names: str) -> list[str]:
    given = (each.text.partition("=") for each in request.values(_FIELDS))
    return [value for name, _, value in given if name in names.split()]


def _method(request: Arguments) -> str:
    methods = request.values("-X --method")
    if methods:
        return methods[-1].text.upper()
    if request.has(f"{_FIELDS} --input"):
        return "POST"
    return "GET"


def _shows_its_options(words: Sequence[Word], request: Arguments) -> bool:
    return all(word.known for word in words) and all(method.literal for method in request.values("-X --method"))


def _shows_its_name(field: Word) -> bool:
    return bool(re.match(r"[\w\[\]]+=", field.text))


def _is_query(field: Word) -> bool:
    return field.literal and not field.text.startswith("query=@") and not re.search(r"\bmutation\b", field.text)
