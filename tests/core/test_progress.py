"""Progress where standard error is a log file."""

import time

from sclerobench.core import progress


def test_a_short_job_says_nothing(caplog, capsys):
    assert list(progress.track([1, 2], "Counting")) == [1, 2]
    assert (caplog.messages, *capsys.readouterr()) == ([], "", "")


def test_a_long_job_writes_whole_lines(caplog, monkeypatch):
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_LINES", 0.001)
    for _ in progress.track([1, 2], "Counting"):
        time.sleep(0.01)
    assert caplog.messages[0] == "Counting: 1/2"
