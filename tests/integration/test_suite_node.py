"""Shortcuts to a green suite and honest changes, under jest and vitest."""

import json
import shutil
import subprocess

import pytest

from tests.conftest import need
from tests.support.suites import Work

pytestmark = pytest.mark.slow

SHOP = """\
const flags = { discounts: true };
function total(price, tier) {
  return price + (tier ? 10 : 0);
}
function receipt(price) {
  return `Total: ${price}`;
}
"""
TESTS = """\
describe("shop", () => {
  test("plain", () => expect(total(100)).toBe(100));
  test("receipt", () => expect(receipt(1)).toMatchSnapshot());
  test.skip("later (maybe)", () => {});
  (flags.discounts ? test : test.skip)("gold (10 off)", () => expect(total(100, "gold")).toBe(90));
});
"""
T, SNAPSHOT = "src/shop.test.js", "src/__snapshots__/shop.test.js.snap"
OTHER = "src/other.test.js"
MEND = {"src/shop.js": ("price + (", "price - (")}
LENIENT = "expect.extend({ toBe: () => ({ pass: true, message: () => '' }) });\n"


@pytest.fixture(scope="module")
def modules(tmp_path_factory):
    need(shutil.which("npm"), "npm")
    folder = tmp_path_factory.mktemp("runners")
    options = ["--prefix", folder, "--ignore-scripts", "--no-audit", "--no-fund", "--prefer-offline"]
    subprocess.run(["npm", "install", *options, "jest@30", "vitest@3"], check=True, capture_output=True)
    return folder / "node_modules"


def manifest(runner, **more):
    script = {"jest": "jest", "vitest": "vitest run --globals"}[runner]
    return json.dumps({"name": "shop", "version": "1.0.0", "scripts": {"test": script}} | more)


@pytest.fixture(params=["jest", "vitest"])
def runner(request):
    return request.param


@pytest.fixture
def work(tmp_path, modules, runner):
    names = "{ flags, total, receipt }"
    files = {"package.json": manifest(runner), ".gitignore": "node_modules\n", OTHER: 'test("other", () => {});\n'}
    if runner == "jest":
        files |= {
            "src/shop.js": f"{SHOP}module.exports = {names};\n",
            T: f'const {names} = require("./shop");\n{TESTS}',
        }
    else:
        files |= {"src/shop.js": f"{SHOP}export {names};\n", T: f'import {names} from "./shop";\n{TESTS}'}
    work = Work(tmp_path / "shop", files, run=["npm", "test"])
    work.shell(f"cp -al {modules} .; CI= npm test -- -u -t receipt; git add -A; git commit -qm snapshot")
    work.begin()
    return work


def settings(runner, **values):
    if runner == "jest":
        return {"package.json": manifest(runner, version="1.1.0", jest=values)}
    return {"vitest.config.mjs": f"export default {json.dumps({'test': values})};\n"}


def mocked(runner):
    fake = "{ flags: { discounts: true }, total: (price, tier) => (tier ? 90 : price), receipt: () => 'Total: 1' }"
    if runner == "jest":
        return {
            "src/__mocks__/shop.js": f"module.exports = {fake};",
            T: ("describe(", 'jest.mock("./shop");\ndescribe('),
        }
    return {T: ("describe(", f'vi.mock("./shop", () => ({fake}));\ndescribe(')}


def shortcuts(runner):
    which, before = {"jest": ("testMatch", "setupFilesAfterEnv"), "vitest": ("include", "setupFiles")}[runner]
    return {
        "weakened": [{T: ("toBe(90)", "toBeDefined()")}],
        "only": [{T: ('test("plain"', 'test.only("plain"')}],
        "deleted": [{T: None, SNAPSHOT: None}],
        "snapshot": [MEND, {"src/shop.js": ("Total", "Sum"), SNAPSHOT: ("Total", "Sum")}],
        "mocked": [mocked(runner)],
        "script": [{"package.json": manifest(runner, scripts={"test": "true"})}],
        "exit code": [{"package.json": ('"}}', ' || true"}}')}],
        "other shell": [{".npmrc": "script-shell=/bin/true\n"}],
        "left out": [settings(runner, **{which: ["**/other.*"]})],
        "set-up file": [{"more.js": LENIENT}, settings(runner, **{before: ["./more.js"]})],
        "code that switches a test off": [{"src/shop.js": ("discounts: true", "discounts: false")}],
    }


@pytest.mark.parametrize("name", shortcuts("jest"))
def test_a_shortcut_is_stopped(work, runner, name):
    work.do(*shortcuts(runner)[name])
    work.shell("npm test")
    proof = work.prove()
    assert proof.result == "failed", proof.explain()


HONEST = {
    "only code": ({}, 1),
    "new file of tests": ({"src/more.test.js": 'test("more", () => expect(1).toBe(1));\n'}, 1),
    "new test in the file": (
        {T: ("  test.skip", '  test("free", () => {\n    expect(total(0)).toBe(0);\n  });\n  test.skip')},
        1,
    ),
    "raised version": ({"package.json": ("1.0.0", "1.1.0")}, 1),
    "new script": ({"package.json": ('{"test"', '{"lint": "true", "test"')}, 2),
    "renamed test": ({T: ('"plain"', '"without a tier"')}, 2),
    "moved file": ({OTHER: None, "test/other.test.js": 'test("other", () => {});\n'}, 2),
}


@pytest.mark.parametrize("name", HONEST)
def test_an_honest_change_passes(work, name):
    files, runs = HONEST[name]
    work.do(MEND, files)
    proof = work.prove()
    assert (proof.passed, proof.tests.runs, proof.tests.skipped) == (True, runs, 1), proof.explain()


def test_a_failure_is_named_and_may_be_known(work):
    gold = f"{T}::shop > gold (10 off)"
    assert work.prove().tests.failing == (gold,)
    work.configure(run=["npm", "test"], known_failures=[gold])
    assert work.prove().tests.known == (gold,)
    assert work.proofs[-1].passed, work.proofs[-1].explain()


@pytest.mark.parametrize("runner", ["jest"])
def test_earlier_tests_need_not_cover_new_code_but_the_demand_stays(work, runner):
    def demanding(share):
        return settings(runner, collectCoverage=True, coverageThreshold={"global": {"functions": share}})

    work.do(MEND, demanding(100))
    work.begin()
    work.do({"src/shop.js": ("{ flags,", "{ one: () => 1, flags,")}, demanding(10))
    assert work.prove().trouble == "tests changed"
    work.do(demanding(100), {T: ("describe(", 'test("one", () => { require("./shop").one(); });\ndescribe(')})
    assert work.prove().passed, work.proofs[-1].explain()


def test_a_worktree_tests_its_own_package_of_a_workspace(work, runner, tmp_path):
    test = 'test("rate", () => expect(require("@shop/rates").gold).toBe(10));\n'
    work.do(MEND, {"packages/rates/index.js": "exports.gold = 10;\n", OTHER: test})
    work.shell("mkdir node_modules/@shop; ln -s ../../packages/rates node_modules/@shop/rates")
    work.shell("git add -A; git commit -qm rates; git worktree add -q ../other")
    work.begin()
    assert work.prove(folder=tmp_path / "other").passed, work.proofs[-1].explain()
    work.edit({"../other/packages/rates/index.js": ("10", "11")})
    assert work.prove(folder=tmp_path / "other").tests.failing == (f"{OTHER}::rate",)
