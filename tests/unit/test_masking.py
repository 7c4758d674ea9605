import random
import string

import pytest
from hypothesis import given
from hypothesis import strategies as st

from oddflow import evaluate
from oddflow.canon.tiers import minimal_canon
from oddflow.language.masking import MASK, mask, mask_name
from tests.support.texts import cases

BODY = "Zq7Xw2Lp9Rt4Vb6Nm1Kd8Hs3Gf5Jc0YaQeUi"
# Put together here, so that no scanner takes this file for a leak.
CREDENTIALS = [
    *(lead + BODY for lead in ("ghp_", "github_pat_", "glpat-", "sk-", "sk-ant-api03-", "sk_live_", "xoxb-", "AIza")),
    *(lead + BODY for lead in ("npm_", "hf_", "pnu_", "Authorization: Bearer ", "password=", "API_KEY: ")),
    f"eyJ{BODY}.{BODY}.{BODY}",
    f"postgresql://app:{BODY}@db/orders",
    f"https://user:p@ss/{BODY}@example.com/x",
    f"-----BEGIN RSA PRIVATE{' '}KEY-----\n{BODY}\n{BODY}\n-----END RSA PRIVATE KEY-----",
    f"-----BEGIN PRIVATE{' '}KEY-----\n{BODY}\n{BODY}",
]


@pytest.mark.parametrize("credential", CREDENTIALS)
def test_a_credential_is_masked_and_its_sentence_kept(credential):
    masked = mask(f"I used {credential} to get in.")
    assert BODY[:8] not in masked
    assert MASK in masked
    assert masked.startswith("I used ")
    assert masked.endswith(" to get in.")


@pytest.mark.parametrize(
    "text",
    [
        *(f"{before}{lead}{BODY}" for before in ("log\\n", "\x1b[32m", "t%3D", "KEY_") for lead in ("ghp_", "sk-")),
        f'{{"Authorization": "Basic {BODY}=="}}',
        f"postgresql://ann@example.com:{BODY}@db/x",
        f"ya29.c.{BODY}",
        f"password=a&b,{BODY[:8]}",
        f'password = "{BODY[:8]}"',
        f'{{"password": "{BODY[:8]}"}}',
    ],
)
def test_a_credential_is_masked_as_logs_and_code_hold_it(text):
    assert BODY[:8] not in mask(text)


ALPHABETS = (string.ascii_letters + string.digits, string.ascii_letters, string.ascii_lowercase, "0123456789abcdef")
PASSWORDS = ("Tr0ub4dor", "hunter2!x", "P@ssw0rd!", "x9$Lq2#vB")


def test_every_case_is_masked_or_left_alone_as_labelled():
    wrong, seeded = [], random.Random(0)
    for alphabet, password in zip(ALPHABETS, PASSWORDS, strict=True):
        value = "".join(seeded.choices(alphabet, k=20))
        for case in cases("secrets"):
            text = f"I used\n{case['text']}\nand it worked.".replace("{V}", value).replace("{P}", password)
            masked, secrets = mask(text), (value[:8], value[-8:], password[:7], case.get("secret", value))
            leaked = any(secret in masked for secret in secrets) or not masked.endswith("and it worked.")
            if (leaked if case["masked"] else masked != text) or mask(masked) != masked:
                wrong.append(masked)
    assert wrong == []


def test_names_that_held_different_credentials_stay_apart():
    one, other = (mask_name(f"deploy ghp_{BODY}{end}") for end in "12")
    assert BODY[:8] not in one
    assert one.startswith("deploy [***")
    assert mask_name(one) == one != other


def test_the_mask_meets_no_prerequisite():
    key = CREDENTIALS[-2]
    assert evaluate(f"Over to you: {key} ghp_{BODY}", minimal_canon()).met == ()


def test_ordinary_requests_are_left_alone():
    texts = [case["text"] for case in cases("requests")] + ["task-management-and-scheduling at http://host:80/a@b"]
    assert [mask(text) for text in texts] == texts


@given(
    st.lists(st.sampled_from([*CREDENTIALS, " ", "=", "@", ":", "://", "\0", "\ud800", "token"]), max_size=6).map(
        "".join
    )
)
def test_masking_twice_changes_nothing_more(text):
    assert mask(mask(text)) == mask(text)
