import pytest

from harness.bench.real_pages import saved_pages


@pytest.mark.parametrize(
    ("sample", "names"), [(None, "abcdef"), (3, "ace"), (1, "a"), (9, "abcdef")]
)
def test_a_sample_is_spread_over_the_folder(tmp_path, sample, names):
    for name in "fedcba":
        (tmp_path / f"{name}.html").touch()
    assert "".join(page.stem for page in saved_pages(tmp_path, sample)) == names
