from concurrent.futures import ThreadPoolExecutor

import pytest

from oddflow.dashboard.sample import fill_sample
from tests.support.services import until


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    """To read, and not to change."""
    return fill_sample(str(tmp_path_factory.mktemp("sample")))


@pytest.fixture
def background():
    with ThreadPoolExecutor(1) as pool:
        yield pool.submit


@pytest.fixture
def paused(oddflow_sandbox):
    """Waits for the next ask whose run is paused with its form in place."""
    from tests.support import runs  # imports Prefect

    seen = set()

    def look():
        asks = [ask for ask in oddflow_sandbox.gatekeeper.ledger.open_asks() if ask.id not in seen]
        if asks and (form := runs.state(asks[0].flow_run_id).state_details.run_input_keyset):
            return runs.client().filter_flow_run_input(asks[0].flow_run_id, form["description"], 1, set()) and asks
        return None

    def wait():
        ask = until(look)[0]
        seen.add(ask.id)
        return ask

    return wait
