"""Inputs on which the readers once went wrong, each with its right answer."""

import pytest

from support import kernel_totals, run
from support.torch_trace import phase

KERNEL = '{"ph":"X","cat":"kernel","name":"k","pid":0,"tid":7,"ts":5,"dur":1%s}'


def at_every_buffer_size(events, status=0, key="traceEvents"):
    text = f'{{"{key}":[{",".join(events)}]}}'
    found = [
        kernel_totals(stdin=" " * shift + text, env={"MLTRACE_CHUNK_BYTES": 64}, status=status)
        for shift in range(64)
    ]
    assert all(each == found[0] for each in found)
    return found[0]


@pytest.mark.parametrize(("after", "count", "status"), [("", 3, 0), (',"id":1', 2, 3)])
def test_junk_in_unread_args(after, count, status):
    events = KERNEL % "", KERNEL % (',"args":{"a":7 \x19 }' + " " * 9 + after), KERNEL % ""
    assert at_every_buffer_size(events, status) == {"k": (count, count * 1000)}


def test_a_skipped_name_that_seems_to_end_its_event():
    frame = '{"ph":"X","cat":"python_function","name":"x": "y"}, {"z","pid":1,"ts":1,"dur":1}'
    assert at_every_buffer_size([KERNEL % "", frame, KERNEL % ""]) == {"k": (2, 2000)}


def test_an_escaped_key_for_the_events():
    assert at_every_buffer_size([KERNEL % ""], key=r"trace\u0045vents") == {"k": (1, 1000)}


def test_a_skipped_event_brings_the_same_warnings_wherever_a_buffer_ends():
    skipped = b'{"ph":"X","cat":"cpu_op","name":"\xff","ts":1,"dur":1,"args":{}},'
    text = b"[" + skipped + (KERNEL % "").encode() + b"]"
    for shift in range(64):
        assert not run("kstats", stdin=b" " * shift + text, env={"MLTRACE_CHUNK_BYTES": 64}).stderr


def test_a_control_byte_in_a_list_ends_the_search_for_a_repair():
    broken = '{"ph":"i","ts":1,"name":[1,\x01]}'
    text = f'{{"list":[\x01],"traceEvents":[{KERNEL % ""},{broken},{KERNEL % ""}]}}'
    assert kernel_totals("--kind=kernel,instant", stdin=text, status=3, timeout=20) == {
        "k": (2, 2000)
    }


@pytest.mark.parametrize("size", [64, 4096])
def test_joined_logs_that_each_have_a_byte_order_mark(size):
    logs = "".join("\ufeff" + phase("dynamo", start, start + 5) for start in (10, 20, 30))
    found = kernel_totals("--kind=op,annotation", stdin=logs, env={"MLTRACE_CHUNK_BYTES": size})
    assert found == {"dynamo": (3, 15_000)}
