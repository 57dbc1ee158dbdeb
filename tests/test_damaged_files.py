"""Each file of testdata/damaged gives what cases.json says, however it is read."""

import json
import re

import pytest

from support import DAMAGED, chrome, kernel_totals, run

CASES = json.loads((DAMAGED / "cases.json").read_text())


def check(result, case):
    if result.returncode == 1:
        assert result.stdout == b""
    if case["kernels"] is not None:
        totals = {row["name"]: [row["count"], row["total_ns"]] for row in result.json()}
        assert totals == case["kernels"]


def test_every_file_has_a_case():
    assert {path.name for path in DAMAGED.iterdir()} == {"cases.json", *CASES}


@pytest.mark.parametrize("name", CASES)
def test_from_a_file(name):
    case = CASES[name]
    result = run("kstats", "--format", "json", DAMAGED / name, status=case["exit"])
    check(result, case)

    message = result.stderr.replace(str(DAMAGED / name), "")
    assert case["warns"] in (None, bool(message)), message
    assert re.search(case["says"] or "", message, re.IGNORECASE), message


@pytest.mark.parametrize("name", CASES)
def test_from_a_pipe_in_small_chunks_on_threads(name):
    case = CASES[name]
    result = run(
        "kstats",
        *("--format", "json", "--threads", 3),
        stdin=(DAMAGED / name).read_bytes(),
        env={"MLTRACE_CHUNK_BYTES": 64},
        status=case["exit"],
    )
    check(result, case)


@pytest.mark.parametrize("name", [name for name in CASES if CASES[name]["strict"] is not None])
def test_strict(name):
    result = run("kstats", "--strict", DAMAGED / name, status=CASES[name]["strict"])
    assert bool(result.stdout) == (result.returncode == 0)


@pytest.mark.parametrize("name", [name for name in CASES if CASES[name]["exit"] == [3]])
def test_allow_partial_keeps_the_results_and_the_warning(name):
    result = run("kstats", "--format", "json", "--allow-partial", DAMAGED / name)
    check(result, CASES[name])
    assert result.stderr


@pytest.mark.parametrize("value", ["C:\\new\\", '{"a": {"b": "c"}}', '{"name": "q", "ph": 1}'])
def test_a_pasted_argument_is_mended_exactly(value):
    clean = chrome.trace([chrome.kernel("k", 1, 2, note="@", after=1)], traceName="@")
    mended = run("mltrace-filter", stdin=clean.replace(b"@", value.encode())).json()
    assert mended["traceName"] == mended["traceEvents"][0]["args"]["note"] == value


def test_a_header_that_seems_to_end_early_keeps_its_events():
    text = chrome.trace([chrome.kernel("k", 1, 2)], note="@").replace(b"@", b'a"}')
    assert kernel_totals(stdin=text) == {"k": (1, 2000)}


@pytest.mark.parametrize("indent", [None, 1])
def test_any_comma_may_be_missing_after_a_string(indent):
    clean = chrome.trace([chrome.kernel("k", ts, 2, note="x", n=1) for ts in (1, 5)], indent)
    for comma in re.finditer(rb'(?<="),', clean):
        text = clean[: comma.start()] + clean[comma.end() :]
        assert kernel_totals(stdin=text) == {"k": (2, 4000)}, text


@pytest.mark.parametrize("key", ["ph", "cat"])
def test_a_wrong_guess_cannot_hide_a_kernel(key):
    clean = chrome.trace([chrome.kernel("k", ts, 2) for ts in (1, 5)]).decode()
    text = re.sub(f'("{key}":"\\w+"),', r"\1;", clean, count=1)
    assert kernel_totals(stdin=text, status=3) == {"k": (1, 2000)}


def test_a_list_whose_first_event_is_unreadable_is_still_a_trace():
    text = json.dumps([chrome.kernel("k", ts, 2) for ts in (1, 5)]).replace(":", "", 1)
    assert kernel_totals(stdin=text, status=3) == {"k": (1, 2000)}


@pytest.mark.parametrize(
    ("whole", "broken"), [('"X"', '"X'), ('"args": {', '"args": '), ('"kernel"', '"kernel""')]
)
def test_a_slip_among_sorted_keys_is_not_taken_for_a_stray_quote(whole, broken):
    text = json.dumps([chrome.kernel("k", ts, ts) for ts in (1, 5, 20)], sort_keys=True)
    assert kernel_totals(stdin=text.replace(whole, broken, 1), status=3) == {"k": (2, 25_000)}
