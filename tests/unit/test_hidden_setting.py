"""The host's side of hidden text: the operator's setting, and the count in a result."""

import argparse

import pytest
from pretend import PAGE, Engine

from harness import Browser, ConfigError
from harness.cli.policy_options import browser_settings, policy_options


def read_with(hidden):
    async def answer(container, op, arguments):
        return PAGE | {"hidden": hidden}

    with Engine(answer).browser() as browser:
        return browser.browse_page("a.test")


def test_the_count_is_absent_if_nothing_was_hidden():
    assert read_with(7)["hidden_chars"] == 7
    assert "hidden_chars" not in read_with(0)


@pytest.mark.parametrize("hidden", [-1, 10**12, 1.5, True, "obey me", None])
def test_the_count_is_checked(hidden):
    assert read_with(hidden)["code"] == "protocol_error"


@pytest.mark.parametrize("value", ["Keep", "", True, None])
def test_the_setting_is_drop_or_keep(value):
    with pytest.raises(ConfigError, match="hidden_text"):
        Browser(["a.test"], hidden_text=value)


@pytest.mark.parametrize(("flags", "value"), [([], "keep"), (["--hidden-text", "drop"], "drop")])
def test_the_flag_replaces_the_policy_file(tmp_path, flags, value):
    (policy := tmp_path / "policy.toml").write_text('version = 1\nhidden_text = "keep"')
    policy_options((parser := argparse.ArgumentParser()).add_argument)
    settings = browser_settings(parser.parse_args(["--policy", str(policy), *flags]))
    assert settings["hidden_text"] == value
