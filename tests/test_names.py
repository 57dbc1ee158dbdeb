"""Names that strain the libraries: very long, beyond ASCII, or made to do harm."""

import pytest

from support import chrome, kernel_totals, rows


def named(*names):
    return chrome.trace(chrome.kernel(name, 1 + 2 * i, 1) for i, name in enumerate(names))


def short(name):
    (row,) = rows("kstats", "--short", stdin=named(name))
    return row["name"]


@pytest.mark.parametrize("size", [5000, 300_000])
def test_a_pattern_that_repeats_a_group_matches_a_long_name(size):
    plain, collective = "x" * size, "x" * size + "nccl"
    trace = named(plain, collective)
    assert list(kernel_totals("--name", "^((?!nccl).)*$", stdin=trace)) == [plain]
    assert list(kernel_totals("--exclude", "^((?!nccl).)*$", stdin=trace)) == [collective]


@pytest.mark.parametrize(
    ("pattern", "matched"),
    [
        (r"^\S+$", {"前向", "décodeur", "plain7"}),
        (r"^\D+$", {"前向", "décodeur", "two words"}),
        (r"^\W+$", {"前向"}),
        ("^..$", {"前向"}),
        ("(?i)DÉ", {"décodeur"}),
    ],
)
def test_letters_beyond_ascii(pattern, matched):
    trace = named("前向", "décodeur", "plain7", "two words")
    assert set(kernel_totals("--name", pattern, stdin=trace)) == matched


@pytest.mark.parametrize("pattern", ["^a.b$", r"^\S+$", "a\ufffdb"])
def test_a_name_that_is_not_utf8_is_matched_as_it_is_shown(pattern):
    trace = named("a?b", "c d").replace(b"?", b"\xff")
    assert list(kernel_totals("--name", pattern, stdin=trace)) == ["a\ufffdb"]


@pytest.mark.parametrize("count", [1, 50, 3000])
@pytest.mark.parametrize(
    ("before", "after", "name"),
    [
        ("_ZN2ck11kernel_convIJ", "EEEvPKf", "ck::kernel_conv"),
        ("_ZN2ck11kernel_convIJ", "EEEvPKf.kd", "ck::kernel_conv"),
        ("_ZN2ck4GemmIJ", "EE3runEv", "ck::Gemm::run"),
        ("_ZN12_GLOBAL__N_14fillIJ", "EEEvv", "fill"),
        ("_ZZ4scanIJ", "EEvvENKUliE_clEi", "scan::{lambda#1}::operator"),
    ],
)
def test_a_symbol_of_any_length_is_shortened(before, after, name, count):
    arguments = "".join(f"N2ck8SequenceIJLi{n}ELi2ELi4EEEE" for n in range(count))
    assert short(before + arguments + after) == name


def doubling(count):
    """Types of which each holds the one before it twice. A function template comes before them."""
    digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
    earlier = [f"S{digits[n // 36]}{digits[n % 36]}_" for n in range(1, count)]
    return "1pIiiE" + "".join(f"S0_I{each}{each}E" for each in earlier)


@pytest.mark.parametrize(
    "symbol",
    [
        "_Z1fI" + "P" * 120_000 + "iEvv",
        "_Z1fI" + "1aI" * 30_000 + "i" + "E" * 30_001 + "vv",
        "_Z1fI" + "J" * 60_000 + "E" * 60_001 + "vv",
        "_Z1fIX" + "ng" * 60_000 + "Li1EEEvv",
        "_Z1fI" + doubling(70) + "DpS1Y_Evv",
        "_Z1fI" + doubling(900) + "Evv",
    ],
    ids=["pointers", "templates", "packs", "expressions", "expansion", "doubling"],
)
def test_hostile_arguments_cost_no_more_than_their_size(symbol):
    assert short(symbol) == "f"


@pytest.mark.parametrize(
    "symbol",
    [
        "_ZN1acv" + "T_I" * 200 + "i" + "E" * 201 + "v",
        "_Z" + "Z" * 120_000,
        "_ZN" + "1a" * 60_000 + "Ev",
        "_Z1fI" + "P" * 2_000_000 + "iEvv",
    ],
    ids=["conversions", "locals", "scopes", "huge"],
)
def test_a_hostile_symbol_stays_as_it_is(symbol):
    assert short(symbol) == symbol
