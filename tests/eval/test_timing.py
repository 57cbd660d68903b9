"""What the stopwatches run and in which order; never how long it took."""

import sys

import numpy as np
import pytest

from eval.timing import interleaved, process_cost


def test_calls_take_turns_after_a_warm_up():
    log = []
    calls = {name: lambda item, name=name: log.append(f"{name}{item}") for name in "ab"}
    assert list(interleaved(calls, iter([1, 2]))) == ["a", "b"]
    assert log == ["a1", "b1", "a1", "b1", "b2", "a2"]


def test_peak_memory_is_the_commands_own():
    _ballast = np.ones(150 * 10**6, np.uint8)
    assert 50 < process_cost([sys.executable, "-c", "b'x' * 50_000_000"]).megabytes < 100


def test_a_failed_command_is_no_measurement():
    with pytest.raises(ChildProcessError, match="no luck"):
        process_cost([sys.executable, "-c", "raise SystemExit('no' + ' luck')"])
