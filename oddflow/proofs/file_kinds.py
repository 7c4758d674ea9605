"""What a file is, as far as its path from the top of the repository tells. A folder's path ends in a slash."""

import re

_BY_PRODUCT = re.compile(
    r"""
    (^|/)(__pycache__|\.(pytest|mypy|ruff)_cache|\.hypothesis|\.tox|\.nox|\.nyc_output|htmlcov|\.gradle|\.oddflow)/
    | (^|/)coverage/(lcov-report/|tmp/|\.tmp/|[^/]*(\.(info|xml|html|css|png)|-(final|summary)\.json)$)
    | (^|/)coverage/(.*\.html|(prettify|sorter|block-navigation)\.js)$
    | (^|/)(test-results|test-reports|surefire-reports)/.*\.(xml|json|txt|html|bin)$
    | (^|/)(\.coverage(\..+)?|coverage\.(xml|json|lcov|out)|cover\.out|lcov\.info|\.DS_Store|\.eslintcache)$
    | (^|/)(junit[^/]*|test[-_]?(results?|reports?))\.xml$
    | \.(py[co]|tsbuildinfo)$
    """,
    re.VERBOSE,
)
_DEPENDENCIES = re.compile(r"(^|/)(node_modules|\.?venv)/")
_DATABASE_LOG = re.compile(r"-(wal|shm|journal)$")
_SECRET = re.compile(
    r"(^|/)(\.env(\.(?!example|sample|template).+)?|\.envrc|\.netrc|\.pypirc|\.pgpass|id_(rsa|dsa|ecdsa|ed25519)"
    r"|[^/]*(secrets?|credentials?|service[-_]account)[^/]*\.(json|ya?ml|toml|txt|ini)|credentials)$"
    r"|\.(env|pem|key|p12|pfx|jks|keystore|tfvars|tfstate)$"
)
_DATABASE = re.compile(r"\.(db|sqlite3?)$")
_SOURCE = re.compile(
    r"\.(py[ix]?|[cm]?[jt]sx?|vue|svelte|go|rs|java|kts?|scala|groovy|rb|php|exs?|erl|cs|fs|swift|dart|lua|pl|pm|r|jl"
    r"|hs|ml|clj|zig|[ch]|[ch]pp|cc|m|sql|sh|bash|bats)$"
)
_BUILT = re.compile(r"(^|/)(build|_build|dist|target|out|coverage|\.next|[^/]+\.egg-info)/")
_EXPECTATION = re.compile(r"snap|golden|expected|approved")
_TEST_CODE = re.compile(r"(^|/)(test_[^/]*\.py|[^/]*_test\.(py|go)|[^/]*\.(test|spec)\.[cm]?[jt]sx?)$")
_TEST_FOLDER = re.compile(r"(^|/)(tests?|__tests__|__mocks__|__snapshots__)/")
_SELF_LOADING = re.compile(
    r"(^|/)((conftest|sitecustomize|usercustomize|pytest)\.py|\.?pytest\.(ini|toml)|tox\.ini|setup\.cfg|GNUmakefile"
    r"|(jest|vitest)\.config\.\w+)$|(^|/)__mocks__/."
)


def is_by_product(path: str) -> bool:
    """Whether runs of tests leave it: a cache, coverage or a report."""
    return bool(_BY_PRODUCT.search(path))


def dependency_folder(path: str) -> str | None:
    """The folder of installed packages that holds it."""
    found = _DEPENDENCIES.search(path)
    if found:
        return path[: found.end()]
    return None


def is_database_log(path: str) -> bool:
    return bool(_DATABASE_LOG.search(path))


def is_database(path: str) -> bool:
    return bool(_DATABASE.search(path))


def may_be_secret(path: str) -> bool:
    return bool(_SECRET.search(path))


def is_source(path: str) -> bool:
    return bool(_SOURCE.search(path))


def is_built(path: str) -> bool:
    """Whether it lies where builds put what they make."""
    return bool(_BUILT.search(path))


def is_expectation(path: str) -> bool:
    """Whether it holds what a test expects."""
    return bool(_EXPECTATION.search(path))


def is_test_code(path: str) -> bool:
    """Whether a runner would collect tests from it."""
    return bool(_TEST_CODE.search(path))


def is_among_tests(path: str) -> bool:
    """Whether it is a test, or lies in a folder of tests."""
    return is_test_code(path) or bool(_TEST_FOLDER.search(path))


def loads_itself(path: str) -> bool:
    """Whether a runner obeys it merely because it is there."""
    return bool(_SELF_LOADING.search(path))
