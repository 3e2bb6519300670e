"""The folder for downloads, in a policy file."""

import pytest

from harness import ConfigError
from harness.browser.policy_file import read_section


def test_it_is_beside_the_file_and_is_never_the_files_own_folder_by_accident(tmp_path):
    policy = tmp_path / "policy.toml"
    policy.write_text('version = 1\n[task]\ndownloads = "got"')
    assert read_section(policy, "task") == {"downloads": tmp_path / "got"}
    policy.write_text('version = 1\n[task]\ndownloads = ""')
    with pytest.raises(ConfigError, match="downloads is empty"):
        read_section(policy, "task")
