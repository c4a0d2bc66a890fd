"""What must hold of every trace."""

from collections import Counter

from inspector.core.accounts.span import Nature
from inspector.core.trace import StagePair, Trace
from inspector.core.trace.whole_text import WholeText


def assert_accounts_rebuild(trace):
    """Each stage's output can be rebuilt from the kept spans of its input, and its counts match its account."""
    removed, added = Counter(), Counter()
    trace.prepare()
    ran = [stage.number for stage in trace.working_stages if stage.ran]
    for run in dict.fromkeys(trace.window(number).run for number in range(trace.window_count)):
        for stage in ran:
            before, after, account = run.input(stage), run.text(stage), run.account(stage)
            rebuilt, here = "", 0
            for index, change in enumerate(account):
                assert here <= change.old_start <= change.old_end and change.reason.text
                rebuilt += before[here : change.old_start]
                assert len(rebuilt) == change.new_start
                if change.reason.nature is Nature.MOVED and change.new_length:
                    departure = account[account.twins[index]]
                    rebuilt += before[departure.old_start : departure.old_end]
                else:
                    rebuilt += after[change.new_start : change.new_end]
                here = change.old_end
            assert rebuilt + before[here:] == after
    for stage in trace.working_stages[:-1]:
        for number in range(trace.window_count if stage.ran else 0):
            for span in trace.window(number).spans(StagePair(stage.reads, stage.number)):
                if span.reason and span.reason.nature is not Nature.MOVED:
                    removed[stage] += span.old_length
                    added[stage] += span.new_length
        assert (stage.removed, stage.added) == (removed[stage], added[stage])


def assert_spans_tile(trace, since=0, until=None):
    """The composed diff covers both texts once, in order, and what it calls kept is the same on both sides."""
    until = trace.viewable(StagePair(0, trace.sanitizer_stage.number)).until if until is None else until
    whole_left = whole_right = ""
    for number in range(trace.window_count):
        window = trace.window(number)
        left, right = window.text(since), window.text(until)
        here = there = 0
        for span in window.spans(StagePair(since, until)):
            assert (span.old_start, span.new_start) == (here, there)
            if span.reason is None:
                assert left[span.old_start : span.old_end] == right[span.new_start : span.new_end]
            else:
                assert since < span.stage <= until
            here, there = span.old_end, span.new_end
        assert (here, there) == (len(left), len(right))
        whole_left, whole_right = whole_left + left, whole_right + right
    assert whole_right == trace.all_stages[until].output
    assert whole_left == trace.all_stages[since].output


def assert_ledger_reconciles(trace):
    ledger = trace.ledger
    assert ledger.input_length == len(trace.source.data.decode("utf-8", "surrogateescape"))
    assert ledger.input_length - ledger.removed + ledger.added == ledger.output_length
    assert ledger.output_length == len(trace.stage_named("storage").output if trace.mode else trace.output)


def assert_removed_is_the_ledgers(trace):
    assert trace.visible_removed == sum(entry.removed.visible for entry in trace.ledger.entries)


def whole(trace):
    """The same trace, made in one run."""
    return Trace(trace.source, trace.pipeline, WholeText)


def is_in_blocks(trace):
    return trace.window(0).run is not trace.window(0).run


def codes(trace, severities=("error", "warning")):
    return [finding.code for finding in trace.findings if finding.severity in severities]
