"""The desk of whoever runs a command."""

from oddflow.cli.output import complain
from oddflow.errors import InvalidRequest, NotAllowed
from oddflow.flows.tell import tell_prefect
from oddflow.ledger.ledger import Ledger
from oddflow.people import accounts
from oddflow.people.desk import Desk
from oddflow.people.ledger_desk import LedgerDesk
from oddflow.people.remote_desk import RemoteDesk
from oddflow.remote.server import GateServer
from oddflow.settings import read_settings


def desk(by: str | None, database_url: str | None) -> Desk:
    """Whoever has their own token in ``ODDFLOW_API_KEY`` is signed in. Anyone else types a name."""
    settings = read_settings()
    token = settings.api_key
    if settings.api_url and not database_url:
        if by is not None:
            complain("warning: --by is ignored, since the server knows you by ODDFLOW_API_KEY.")
        return RemoteDesk(GateServer(settings.api_url, token))
    if token is None:
        if by is None:
            raise InvalidRequest("Give your name with --by, or put your own token in ODDFLOW_API_KEY.")
        return LedgerDesk(Ledger(database_url, "write"), by)
    ledger = Ledger(database_url, "write")
    account = accounts.holder_of(ledger, token.get_secret_value())
    if account is None:
        raise NotAllowed("The token in ODDFLOW_API_KEY is nobody's in this ledger.")
    if by is not None and not account.is_called(by.strip()):
        complain(f"warning: --by is ignored, since ODDFLOW_API_KEY signs you in as {account.name}.")
    return LedgerDesk(ledger, account.name, "token")


def spread_news(database_url: str | None) -> None:
    """After a decision. A server that has taken one does this itself."""
    if database_url or not read_settings().api_url:
        tell_prefect(Ledger(database_url, "write"))
