"""A Schedule's timetable, coverage, backlog and backfills."""
