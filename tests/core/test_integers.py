import subprocess
import sys

import pytest

from lifestore.errors import InputError, LimitError
from lifestore.integers import from_text, parse_integer, to_text


@pytest.mark.parametrize(
    "text", ["1000000", "1,000,000", "1_000_000", "1e6", "1E+6", "10^6", "10 ** 6", "0.1e7"]
)
def test_spellings_of_a_million(text):
    assert parse_integer(text) == 10**6


def test_sums_of_products():
    assert parse_integer("3*2^100+7") == 3 * 2**100 + 7
    assert parse_integer("-2^10-1") == -1025
    assert parse_integer("1e1000") == 10**1000


@pytest.mark.parametrize("text", ["", "1,00", "1.5", "1.25e1", "2^", "2^2^2", "1 000", "ten", "1e-3", "٣"])
def test_malformed_numbers(text):
    with pytest.raises(InputError):
        parse_integer(text)


@pytest.mark.parametrize("text", ["10^5001", "9^999999999999", "1e999999999999", "9" * 100_000], ids=len)
def test_oversized_numbers(text):
    with pytest.raises(LimitError):
        parse_integer(text)


def test_a_long_gap_is_refused_without_a_hang():
    script = "from lifestore.integers import parse_integer; parse_integer('1' + ' ' * 10**6 + '1')"
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=60)
    assert "InputError" in ended.stderr


def test_text_past_the_interpreters_cap():
    assert to_text(-(10**9000)) == "-1" + "0" * 9000
    assert from_text("9" * 9000) == 10**9000 - 1
