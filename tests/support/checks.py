"""What must hold of every trace."""

import subprocess
import time

from inspector.core.account import Nature


def assert_accounts_rebuild(trace):
    """Each stage's output can be rebuilt from the kept spans of its input, and its counts match its account."""
    removed, added = {}, {}
    for run, _ in trace.coverage.runs():
        for stage in range(1, len(run.effects) + 1 + (not run.error)):
            before, after, account = run.text(stage - 1), run.text(stage), run.account(stage)
            rebuilt, here = "", 0
            for index, (a, b, c, d, reason) in enumerate(account):
                assert here <= a <= b and reason.text
                rebuilt += before[here:a]
                assert len(rebuilt) == c
                if reason.nature is Nature.MOVED and c < d:
                    twin = account.twins[index]
                    rebuilt += before[account.in_starts[twin] : account.in_ends[twin]]
                else:
                    rebuilt += after[c:d]
                if reason.nature is not Nature.MOVED:
                    removed[stage] = removed.get(stage, 0) + b - a
                    added[stage] = added.get(stage, 0) + d - c
                here = b
            assert rebuilt + before[here:] == after
    for stage in trace.stages:
        assert (stage.removed, stage.added) == (removed.get(stage.number, 0), added.get(stage.number, 0))


def assert_spans_tile(trace, since, until):
    """The composed diff covers both texts once, in order, and what it calls kept is the same on both sides."""
    whole_left = whole_right = ""
    for number in range(trace.coverage.window_count):
        window = trace.coverage.window(number)
        left, right = window.text(since), window.text(until)
        here = there = 0
        for span in window.spans(since, until):
            assert (span.a, span.c) == (here, there)
            if span.reason is None:
                assert left[span.a : span.b] == right[span.c : span.d]
            else:
                assert since < span.stage <= until
            here, there = span.b, span.d
        assert (here, there) == (len(left), len(right))
        whole_left, whole_right = whole_left + left, whole_right + right
    assert whole_right == trace.coverage.output(until)
    assert whole_left == trace.coverage.output(since)


def assert_ledger_reconciles(trace):
    ledger = trace.ledger
    assert ledger.input_length == len(trace.source.data.decode("utf-8", "surrogateescape"))
    assert ledger.input_length - ledger.removed + ledger.added == ledger.output_length == len(trace.output)


def codes(trace, severities=("error", "warning")):
    return [finding.code for finding in trace.findings if finding.severity in severities]


def is_gone(pid):
    """Whether a process ends within a few seconds. One that only waits to be reaped has ended."""
    for _ in range(100):
        state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout.strip()
        if not state or state.startswith("Z"):
            return True
        time.sleep(0.05)
    return False
