import pytest

from oddflow import ConfigurationError
from oddflow.config import parse_config, read_config

TESTS = '[proofs]\ntests_pass = { run = ["pytest", "-q"], timeout = 30 }\n'


def test_without_a_file_nothing_is_configured():
    config = read_config()
    assert (config.file, config.proofs) == (None, {})


def test_the_nearest_file_above_the_working_folder_serves(tmp_path, monkeypatch):
    (inner := tmp_path / "project/src/deep").mkdir(parents=True)
    (tmp_path / "oddflow.toml").write_text("")
    (tmp_path / "project/oddflow.toml").write_text(TESTS)
    monkeypatch.chdir(inner)
    config = read_config()
    assert config.file == tmp_path / "project/oddflow.toml"
    assert (config.proofs["tests_pass"].run, config.proofs["tests_pass"].timeout) == (["pytest", "-q"], 30)


def test_the_variable_comes_first_and_must_name_a_file(tmp_path, monkeypatch):
    (tmp_path / "oddflow.toml").write_text("")
    monkeypatch.setenv("ODDFLOW_CONFIG", "other.toml")
    with pytest.raises(ConfigurationError, match=r"other\.toml cannot be read"):
        read_config()
    (tmp_path / "other.toml").write_text(TESTS)
    assert list(read_config().proofs) == ["tests_pass"]


def test_an_edit_counts_at_once(tmp_path):
    for program in ("true", "make"):
        (tmp_path / "oddflow.toml").write_text(TESTS.replace("pytest", program))
        assert read_config().proofs["tests_pass"].run[0] == program


@pytest.mark.parametrize(
    "saved", ["\ufeff" + TESTS, TESTS.replace("\n", "\r\n"), TESTS.replace("\n", "\r"), TESTS.replace("tests", "Tests")]
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, saved):
    (tmp_path / "oddflow.toml").write_bytes(saved.encode())
    assert str(read_config().proofs["tests_pass"]) == "pytest -q"


@pytest.mark.parametrize(
    ("content", "told"),
    [
        ("[proof]", "proof: oddflow has no such key"),
        ('[proofs]\na = { run = ["x"], timout = 1 }', "proofs.a.timout: oddflow has no such key"),
        ('[proofs]\na = { run = "pytest -q" }', "proofs.a.run: write a list"),
        ('[proofs]\na = "pytest"', "proofs.a: write a table"),
        ("[proofs]\na = { run = [] }", "proofs.a.run"),
        ('[proofs]\na = { run = [""] }', "begin with a program"),
        ("[proofs]\na = {}", "either run"),
        ('[proofs]\na = { run = ["x"], known_failures = ["t"] }', "give a tests = true"),
        ('[proofs]\na = { call = "m:f", tests = true }', "only a command"),
        ('[proofs]\na = { suites = [{ run = ["x"], folder = "../b" }] }', "holds no '..'"),
        ('[proofs]\na = { run = ["x"], call = "m:f" }', "either run"),
        ('[proofs]\na = { call = "m.f" }', "module:function"),
        ('[proofs]\na = { run = ["x"], timeout = 0 }', "proofs.a.timeout"),
        ('[proofs]\na = { run = ["x"], timeout = nan }', "proofs.a.timeout"),
        ('[proofs]\na = { run = ["x"] }\nA = { run = ["y"] }', "letter case"),
        ("[proofs]\na = {\n", "not valid TOML"),
    ],
)
def test_a_mistake_is_named(tmp_path, content, told):
    (tmp_path / "oddflow.toml").write_text(content)
    with pytest.raises(ConfigurationError, match=told):
        read_config()


def test_a_timeout_alone_names_no_proof(tmp_path):
    config = parse_config(tmp_path / "absent.toml", b"[proofs]\nrows_match = { timeout = 5 }")
    assert (config.proofs, config.timeout_of("rows_match"), config.timeout_of("other")) == ({}, 5, 600)


@pytest.mark.parametrize(
    ("line", "runs_tests"),
    [
        ('tests_pass = { run = ["x"] }', True),
        ('tests_pass = { run = ["x"], tests = false }', False),
        ('tests_pass = { call = "m:f" }', False),
        ('lint = { run = ["x"] }', False),
        ('e2e = { run = ["x"], tests = true }', True),
        ('e2e = { suites = [{ run = ["x"], folder = "web" }] }', True),
    ],
)
def test_which_proofs_are_test_proofs(tmp_path, line, runs_tests):
    [(name, setting)] = parse_config(tmp_path / "oddflow.toml", f"[proofs]\n{line}".encode()).proofs.items()
    assert setting.runs_tests(name) == runs_tests
