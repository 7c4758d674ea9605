from tests.support.canons import write_canon


def test_a_users_tests_reach_neither_their_ledger_nor_their_canon(pytester, monkeypatch, tmp_path):
    monkeypatch.setenv("ODDFLOW_DATABASE_URL", f"sqlite:///{tmp_path}/real.db")
    monkeypatch.setenv("ODDFLOW_CANON", str(write_canon(tmp_path / "real")))
    pytester.makeconftest('pytest_plugins = ["oddflow.testing"]')
    pytester.makepyfile(
        """
        from oddflow import Gatekeeper

        def test_without_asking():
            assert Gatekeeper().request("Submit. One source.", workflow="w")

        def test_afresh(oddflow_sandbox):
            assert (oddflow_sandbox.verdicts, oddflow_sandbox.mode("w")) == ([], "drafting")
            (oddflow_sandbox.canon / "transitions.md").unlink()
        """
    )
    pytester.runpytest_subprocess().assert_outcomes(passed=2)
    assert not (tmp_path / "real.db").exists()
    assert (tmp_path / "real/transitions.md").exists()
