"""The five table formats, through kstats."""

import csv
import io
import json
import random
import unicodedata

import pytest

from support import RECORDED, rows, run
from support.chrome import kernel, op, trace

AWKWARD = [
    'a,b "c"',
    "tab\there",
    "two\nlines\r",
    "back\\slash",
    "\x1b[31mred\x07",
    "right\u202eleft",
    "卷积核",
    "semi;colon",
]
FORMULAS = ["=1+1", "+1", "-1", "@SUM(A1)", "\tx", "\uff1d1"]
SMALL = trace([kernel("b", 1, 1500), kernel("b", 2000, 1500), kernel("a", 4000, 1000)])


def named(names):
    """Kernels that sort in the order given."""
    return trace(kernel(name, 1 + 10**6 * i, len(names) - i) for i, name in enumerate(names))


def table(data, *args, **how):
    return run("kstats", *args, stdin=data, **how).text.splitlines()


def shown_names(names, width):
    args = "--width", width, "--columns", "name", "--no-header"
    return table(named(names), *args)


def cells(line):
    return sum(2 if unicodedata.east_asian_width(c) == "W" else 1 for c in line)


def test_table_scales_units_and_puts_the_name_last():
    assert table(SMALL, "--width", 0) == [
        "count    total    pct     mean      min      p50      p95      max  stddev  name",
        "    2  3.00 ms  75.0%  1.50 ms  1.50 ms  1.50 ms  1.50 ms  1.50 ms    0 ns  b",
        "    1  1.00 ms  25.0%  1.00 ms  1.00 ms  1.00 ms  1.00 ms  1.00 ms    0 ns  a",
        "",
        "total: 4.00 ms in 3 kernels",
    ]


@pytest.mark.parametrize(
    ("microseconds", "shown"),
    [
        (0.999, "999 ns"),
        (1, "1.00 us"),
        (999.994, "999.99 us"),
        (999.995, "1.00 ms"),
        (2e8, "200.00 s"),
    ],
)
def test_units_change_after_rounding(microseconds, shown):
    data = trace([kernel("k", 1, microseconds)])
    assert table(data, "--columns", "total_ns", "--no-header")[0].strip() == shown


def test_machine_formats_hold_plain_numbers():
    def text(name, *more):
        return run(
            "kstats", "--format", name, "--columns", "name,total_ns,pct", *more, stdin=SMALL
        ).text

    first, second = (
        '{"name":"b","total_ns":3000000,"pct":75.0}',
        '{"name":"a","total_ns":1000000,"pct":25.0}',
    )
    assert text("csv") == "name,total_ns,pct\nb,3000000,75.0\na,1000000,25.0\n"
    assert text("tsv", "--no-header") == "b\t3000000\t75.0\na\t1000000\t25.0\n"
    assert text("json") == f"[\n{first},\n{second}\n]\n"
    assert text("jsonl") == f"{first}\n{second}\n"


@pytest.mark.parametrize(
    ("name", "text"),
    [("csv", "name,count\n"), ("tsv", "name\tcount\n"), ("json", "[]\n"), ("jsonl", "")],
)
def test_an_empty_table_is_valid(name, text):
    data = trace([op("aten::add", 1, 2)])
    assert run("kstats", "--format", name, "--columns", "name,count", stdin=data).text == text


def test_null_cells():
    args = "--by", "grid", "--columns", "grid"
    assert rows("kstats", *args, stdin=SMALL) == [{"grid": None}]
    assert run("kstats", "--format", "csv", *args, stdin=SMALL).text == 'grid\n""\n'
    assert table(SMALL, *args, "--no-header") == ["-"]


def read_cells(names, separator, *args):
    name = {",": "csv", "\t": "tsv"}[separator]
    text = run("kstats", "--format", name, *args, stdin=named(names)).text
    return [
        row["name"] for row in csv.DictReader(io.StringIO(text, newline=""), delimiter=separator)
    ]


@pytest.mark.parametrize("separator", [",", "\t"])
def test_cells_read_back_and_cannot_become_formulas(separator):
    assert read_cells(AWKWARD, separator) == AWKWARD
    assert read_cells(FORMULAS, separator) == ["'" + name for name in FORMULAS]
    assert read_cells(FORMULAS, separator, "--raw") == FORMULAS


def test_json_escapes_every_character_at_every_place():
    characters = [*map(chr, range(0xA1)), "\u2028", "😀"]
    names = [
        "x" * before + c + "y" * after
        for c in characters
        for before, after in [(0, 0), (7, 1), (8, 9), (18, 0)]
    ]
    assert [row["name"] for row in rows("kstats", stdin=named(names))] == names


@pytest.mark.parametrize("name", ["table", "csv", "json"])
def test_invalid_utf8_is_replaced(name):
    data = named(["ab?cd"]).replace(b"?", b"\xff\xe2\x82")
    assert "ab\ufffd\ufffdcd" in run("kstats", "--format", name, stdin=data).text


def test_a_terminal_gets_no_control_characters():
    assert shown_names(AWKWARD[1:6], 0) == [
        "tab\\there",
        "two\\nlines\\r",
        "back\\slash",
        "\\x1b[31mred\\x07",
        "right\\u202eleft",
    ]


def test_wide_characters_line_up():
    lines = table(named(["卷积核", "kernel", "é"]), "--columns", "name,count", "--no-header")
    assert {cells(line) for line in lines} == {13}


@pytest.mark.parametrize("width", [50, 80, 120, 200])
def test_real_names_fit_and_stay_distinct(width):
    path = RECORDED / "torch-h200-plain.trace.json.gz"
    header, *lines = run("kstats", path, env={"COLUMNS": width}).text.split("\n\n")[0].splitlines()
    names = [line[header.index("name") :] for line in lines]
    assert max(map(len, lines)) == width
    assert len(set(names)) == len(rows("kstats", path))
    assert header.split()[:3] == ["count", "total", "pct"]
    assert ("stddev" in header) == (width == 200)


def test_the_difference_between_long_names_stays_in_view():
    filler = "at::Array<char*, 3>, " * 14
    names = [
        f"void at::native::elementwise_kernel<{filler}{functor}, {filler}>(int)"
        for functor in ("AddFunctor", "MulFunctor")
    ]
    first, second = shown_names(names, 44)
    assert first.startswith("elementwise_")
    assert "AddFunctor" in first
    assert "MulFunctor" in second


@pytest.mark.parametrize("width", [12, 19, 20, 31, 45, 100])
def test_any_names_fit_and_stay_distinct(width):
    chance = random.Random(width)
    parts = ["ns::", "Functor<", "float, ", "x" * 30, "é卷", ">", "1", "2"]
    stems = ["".join(chance.choices(parts, k=chance.randrange(25))) for _ in range(12)]
    names = sorted({"k" + "".join(chance.choices(stems, k=4)) + "z" for _ in range(400)})
    shown = shown_names(names, width)
    assert len(set(shown)) == len(names)
    assert max(map(cells, shown)) <= width


def test_the_sorted_and_the_requested_columns_are_never_dropped():
    header = table(
        named(["k" * 300]), "--width", 60, "--sort", "stddev", "--columns", "+registers"
    )[0]
    assert header.split() == ["count", "total", "pct", "stddev", "registers", "name"]


def test_top_says_what_it_left_out():
    data = named([f"k{i}" for i in range(1203)])
    assert table(data, "--top", 2)[3] == "… and 1,201 more rows"
    assert len(rows("kstats", "--top", 2, stdin=data)) == 2


@pytest.mark.parametrize(
    ("order", "expected"),
    [
        ("count", "cdba"),
        ("name", "abcd"),
        ("name:desc", "dcba"),
        ("total:asc", "cdab"),
        ("count:asc,name:desc", "badc"),
        ("registers", "dabc"),
        ("registers:asc", "adbc"),
    ],
)
def test_sort(order, expected):
    def registers(count):
        return {"registers per thread": count}

    events = [
        kernel("a", 1, 9, **registers(8)),
        kernel("b", 20, 10),
        kernel("c", 40, 1),
        kernel("c", 50, 1),
    ]
    events += [kernel("d", 60, 1, **registers(32)), kernel("d", 70, 1, **registers(32))]
    found = "".join(row["name"] for row in rows("kstats", "--sort", order, stdin=trace(events)))
    assert found == expected


def test_the_output_name_chooses_the_format(tmp_path):
    run("kstats", "-o", tmp_path / "k.json", stdin=SMALL)
    run("kstats", "-o", tmp_path / "k.txt", "--format", "json", stdin=SMALL)
    for name in ("k.json", "k.txt"):
        assert json.loads((tmp_path / name).read_text()) == rows("kstats", stdin=SMALL)


@pytest.mark.parametrize("order", ["name", "name:desc", "count,name:desc", "total_ns:asc"])
def test_many_rows_with_long_common_beginnings_are_sorted(order):
    chance = random.Random(4)
    names = {
        "x" * chance.randrange(600) + chance.choice(["", "\0", "a", "é"]) + "x" for _ in range(900)
    }
    events = [
        kernel(name, 1 + 10 * i, chance.randrange(1, 4), stream=i)
        for i, name in enumerate(sorted(names) * 2)
        if chance.random() < 0.8
    ]
    want = rows("kstats", stdin=trace(events))
    for criterion in reversed(order.split(",")):
        column, _, direction = criterion.partition(":")
        descends = direction == "desc" or (not direction and column != "name")
        want.sort(key=lambda row, column=column: row[column], reverse=descends)
    assert rows("kstats", "--sort", order, stdin=trace(events)) == want


def test_markdown_keeps_names_as_text(tmp_path):
    names = ["a|b", "`x` <img src=y> @z", "c\\|d\nnext", "plain"]
    data = trace([kernel(name, 10 * n + 1, 5 - n) for n, name in enumerate(names)])
    run("kstats", "--columns=name,total_ns", "-o", tmp_path / "a.md", stdin=data)
    assert (tmp_path / "a.md").read_text().splitlines() == [
        "| name | total |",
        "|---|---:|",
        r"| `a\|b` | 5.00 us |",
        "| `` `x` <img src=y> @z `` | 4.00 us |",
        r"| `c\ \|d\nnext` | 3.00 us |",
        "| plain | 2.00 us |",
        "",
        "    total: 14.00 us in 4 kernels",
    ]


def test_json_with_types_has_them_with_no_rows_too():
    data = trace([kernel("k", 1, 2)])
    command = "kstats", "--format=json-table", "--columns=name,count,pct"
    assert run(*command, stdin=data).json()["data"] == [{"name": "k", "count": 1, "pct": 100.0}]
    empty = run(*command, "--name=none", stdin=data).json()
    assert [each["type"] for each in empty["schema"]["fields"]] == ["string", "integer", "number"]
    assert empty["data"] == []


def test_an_argument_is_a_column_like_any_other():
    data = trace([kernel("k", 10 * n + 1, 1, kind=kind) for n, kind in enumerate("ab")])
    flags = "--by=arg:kind", "--columns=arg:kind", "--sort=arg:kind:desc", "--format=csv"
    assert run("kstats", *flags, stdin=data).text == "arg:kind\nb\na\n"
