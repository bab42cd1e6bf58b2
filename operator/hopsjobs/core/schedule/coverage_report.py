"""Coverage as people read it: in data time, with a reason for each gap."""

from hopsjobs.api.schedule import Coverage, Gap
from hopsjobs.core.schedule.coverage import GAP_REASONS, CoverageMap, IntervalResult, Piece, merged
from hopsjobs.core.schedule.spans import TimeRange
from hopsjobs.core.schedule.timetable import Timetable

LISTED_GAPS = 100


def shown_pieces(coverage_map: CoverageMap) -> list[Piece]:
    """The pieces that are successes or gaps, with one result for each gap reason."""
    hidden = (IntervalResult.QUEUED, IntervalResult.PREMATURE)
    return merged(
        piece._replace(outcome=IntervalResult.UNKNOWN) if piece.outcome is IntervalResult.LOST else piece
        for piece in coverage_map.pieces
        if piece.outcome not in hidden
    )


def coverage_report(
    coverage_map: CoverageMap, timetable: Timetable | None, limit: int | None = None
) -> Coverage | None:
    """The map as `status.coverage`, with the newest `limit` gaps or else all. None if the map is empty."""
    if coverage_map.start is None:
        return None

    def window(span: TimeRange) -> TimeRange:
        return timetable.window(span) if timetable else span

    pieces, through = shown_pieces(coverage_map), coverage_map.start
    for piece in pieces:
        through = piece.end if piece.start == through else through
    gaps = [piece for piece in pieces if piece.outcome is not IntervalResult.SUCCEEDED]
    listed = [(window(gap.span), GAP_REASONS[gap.outcome]) for gap in gaps[-(limit or 0) :]]
    ahead = [piece for piece in pieces if piece.end > through and piece.outcome is IntervalResult.SUCCEEDED]
    start, end = window(TimeRange(coverage_map.start, through))
    return Coverage(
        from_=start,
        through=end if through > coverage_map.start else start,
        gaps=[Gap(from_=gap.start, to=gap.end, reason=reason) for gap, reason in listed],
        total_gaps=len(gaps) if len(gaps) > len(listed) else None,
        ahead=[window(piece.span).period() for piece in ahead[-(limit or 0) :]],
    )
