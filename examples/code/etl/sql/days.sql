select cast(julianday(?) - julianday(?) as integer)
