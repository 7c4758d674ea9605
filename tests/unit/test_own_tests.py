import pytest

from oddflow.tools.own_tests import runs_only_tests
from oddflow.tools.shell import parse

PROOFS = [["uv", "run", "pytest", "-q"], ["go", "test", "./..."], ["npm", "test"], ["make", "check"], ["cargo", "test"]]


@pytest.mark.parametrize(
    "line",
    [
        "uv run pytest -q",
        "python3 -m pytest tests/unit/test_a.py::test_b -xvs --tb=short -k 'a and not b' 2>&1 | tail -20",
        "cd api && CI=1 timeout 60 .venv/bin/pytest -p no:cacheprovider tests/",
        "go test -race -run 'TestA|TestB' -count=1 ./cmd/... | grep -v ok",
        "npm run test -- src/a.test.ts -t adds",
        "npx vitest run src",
        "cargo test -p core adds -- --nocapture",
        "make check; git status",
    ],
)
def test_the_project_s_tests_pass_in_their_usual_spellings(line):
    assert runs_only_tests(parse(line), PROOFS)


@pytest.mark.parametrize(
    "line",
    [
        *("ls", "pytest > log", "pytest; rm a", "pytest $(cat a)", "pytest | tee log", "./pytest", "rspec"),
        *("pytest --snapshot-update", "pytest --junitxml=a.xml", "pytest --basetemp src", "pytest -p plugin"),
        *("pytest -o cache_dir=src", "pytest @PLAN.md", "pytest scripts/deploy.py", "pytest ../other", "pytest a.txt"),
        *("UPDATE_SNAPSHOTS=1 npm test", "npm test -- -u", "npm run test:update", "npx jest --coverage", "vitest init"),
        *("go test -update ./...", "go test -coverprofile=a .", "go test -exec ./edit .", "go test -c", "go vet ."),
        *("make check clean", "make check A=b", "make", "uv run --with plugin pytest", "uv run app", "cargo run"),
    ],
)
def test_what_may_write_or_run_something_else_does_not(line):
    assert not runs_only_tests(parse(line), PROOFS)


def test_a_proof_s_own_options_may_be_followed_by_a_selection():
    proofs = [["pytest", "-c", "ci.ini"]]
    assert runs_only_tests(parse("pytest -c ci.ini -k adds"), proofs)
    assert not runs_only_tests(parse("pytest -c other.ini"), proofs)
    assert not runs_only_tests(parse("pytest"), [])
