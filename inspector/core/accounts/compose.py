"""The joining of two consecutive accounts into one, so that a diff can skip the stages between.

    first     · a b ␍          stage 1 removes the CR
              │ │ │ ✗
    middle    · a b            stage 2 removes the space
              ✗ │ │
    last        a b

>>> from inspector.core.accounts.span import Reason
>>> first = [Span(0, 3, 0, 3), Span(3, 4, 3, 3, Reason("CR"), stage=1)]
>>> second = [Span(0, 1, 0, 0, Reason("space")), Span(1, 3, 0, 2)]
>>> [(span[:4], span.stage) for span in compose(first, second, stage=2)]
[((0, 1, 0, 0), 2), ((1, 3, 0, 2), 0), ((3, 4, 2, 2), 1)]
"""

from inspector.core.accounts.span import Nature, Span, share_up


def compose(earlier: list[Span], later: list[Span], stage: int) -> list[Span]:
    """Carry `earlier` through the spans of one more `stage`. Both must tile the text between them.

    A removal is blamed on the stage that ended the text. What one inserts and the next removes leaves no span.
    """
    composed: list[Span] = []
    index = 0
    old_at = middle_at = new_at = 0  # how far each of the three texts has been covered
    for second in later:
        reason = second.reason
        respells = reason and reason.nature is Nature.RESPELLED and second.old_length and second.new_length
        while index < len(earlier):
            first = earlier[index]
            if first.new_start == first.new_end:  # it was removed before this stage
                composed.append(Span(first.old_start, first.old_end, new_at, new_at, first.reason, first.stage))
                index, old_at = index + 1, first.old_end
                continue
            if middle_at >= second.old_end:
                break
            if first.new_end <= second.old_end:
                middle_to, old_to = first.new_end, first.old_end
                index += 1
            else:
                middle_to = second.old_end
                old_to = first.old_start + (middle_to - first.new_start) * first.old_length // first.new_length
            if reason is None:
                new_to = new_at + middle_to - middle_at
                composed.append(Span(old_at, old_to, new_at, new_to, first.reason, first.stage))
                new_at = new_to
            elif respells:
                new_to = second.new_start + share_up(middle_to - second.old_start, second.old_length, second.new_length)
                cause = (reason, stage) if first.old_length else (first.reason, first.stage)
                composed.append(Span(old_at, old_to, new_at, new_to, *cause))
                new_at = new_to
            elif old_at < old_to:
                composed.append(Span(old_at, old_to, new_at, new_at, reason, stage))
            old_at, middle_at = old_to, middle_to
        if new_at < second.new_end:
            composed.append(Span(old_at, old_at, new_at, second.new_end, reason, stage))
            new_at = second.new_end
    composed += (removal._replace(new_start=new_at, new_end=new_at) for removal in earlier[index:])
    return composed
