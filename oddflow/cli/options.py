"""Options that several commands take."""

import sys
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter, validators

from oddflow.errors import InvalidRequest

DatabaseUrl = Annotated[
    str | None, Parameter(help="The ledger. Default: ODDFLOW_DATABASE_URL, else ~/.oddflow/ledger.db.")
]
CanonLocation = Annotated[str | None, Parameter(help="A folder or URL. Default: ODDFLOW_CANON, else ./canon.")]
Json = Annotated[bool, Parameter(name="--json", help="Print JSON.")]
Format = Annotated[Literal["table", "jsonl", "csv"], Parameter(help="jsonl and csv give every matching row.")]
Limit = Annotated[
    int | None, Parameter(validator=validators.Number(gte=1, lte=10**9), help="Most rows. A table shows 50.")
]
By = Annotated[str, Parameter(help="Your name, for the record.")]
Signature = Annotated[str | None, Parameter(help="Your name, for the record, unless ODDFLOW_API_KEY has your token.")]
Reason = Annotated[str, Parameter(help="Why, for the record.", allow_leading_hyphen=True)]


def read_text(file: Path, most_bytes: int) -> str:
    """A file's text, or that of standard input for ``-``."""
    name = "Standard input" if str(file) == "-" else str(file)
    try:
        if str(file) == "-":
            content = sys.stdin.buffer.read(most_bytes + 1)
        else:
            with file.open("rb") as stream:
                content = stream.read(most_bytes + 1)
        if len(content) > most_bytes:
            raise InvalidRequest(f"{name} is over the limit of {most_bytes // 1_000_000} MB.")
        return content.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    except OSError as error:
        raise InvalidRequest(f"{name} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InvalidRequest(f"{name} is not UTF-8 text. Save it as UTF-8.") from None
