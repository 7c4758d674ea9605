import pytest


def tab_to(page, target, most=80):
    for _ in range(most):
        page.keyboard.press("Tab")
        if target.evaluate("element => element === document.activeElement"):
            return
    pytest.fail(f"{most} presses of Tab do not reach it")


def follow(page, target, most=80):
    tab_to(page, target, most)
    with page.expect_event("load"):
        page.keyboard.press("Enter")
