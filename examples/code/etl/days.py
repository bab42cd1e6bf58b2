import sqlite3
from pathlib import Path

from hopsjobs.runner import context


def count():
    query = (Path(__file__).parent / "sql/days.sql").read_text()
    (days,) = (
        sqlite3.connect(":memory:").execute(query, (context.end.isoformat(), context.start.isoformat())).fetchone()
    )
    return {"days": days}
