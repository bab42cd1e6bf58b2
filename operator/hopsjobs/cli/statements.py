"""Reads the SQL statements that manage jobs. Keywords take any letter case; a name may be quoted."""

import re
from dataclasses import dataclass
from typing import Literal, NamedTuple

from hopsjobs.api.errors import InvalidInput

_TOKEN = re.compile(
    r"""(?P<skip>\s+|--[^\n]*|/\*.*?\*/)|(?P<word>\w(?:[\w.]|-(?!-\s))*)|"(?P<quoted>[^"]*)"|`(?P<ticked>[^`]*)`"""
    r"""|'(?P<string>[^']*)'|(?P<end>;)""",
    re.DOTALL,
)


@dataclass(frozen=True)
class Statement:
    """One parsed statement: what to do, and to which run or snapshot."""

    verb: Literal["show", "cancel", "suspend", "resume", "restart", "drop-snapshot"]
    name: str = ""
    if_exists: bool = False
    snapshot: str | None = None


class _Token(NamedTuple):
    text: str
    quoted: bool


def parse_statements(text: str) -> list[Statement]:
    """Parse a whole script. A mistake anywhere raises InvalidInput, so that no part of the script runs."""
    groups: list[list[_Token]] = [[]]
    position = 0
    while position < len(text):
        match = _TOKEN.match(text, position)
        if not match or not match.lastgroup:
            unclosed = text.startswith(('"', "'", "`", "/*"), position)
            raise InvalidInput("sql", f"{text[position:][:20]!r} {'is never closed' if unclosed else 'is unexpected'}")
        if match.lastgroup == "end":
            groups.append([])
        elif match.lastgroup != "skip":
            groups[-1].append(_Token(match[match.lastgroup], match.lastgroup != "word"))
        position = match.end()
    return [_StatementParser(tokens).statement() for tokens in groups if tokens]


class _StatementParser:
    def __init__(self, tokens: list[_Token]) -> None:
        self._tokens = tokens
        self._position = 0

    def statement(self) -> Statement:
        match self._keyword("SHOW", "DROP", "ALTER"):
            case "SHOW":
                self._keyword("JOBS")
                statement = Statement("show")
            case "DROP":
                is_job = self._keyword("JOB", "SNAPSHOT") == "JOB"
                if_exists, name = self._accept("IF", "EXISTS"), self._name()
                snapshot = self._name() if is_job and self._accept("WITH", "SNAPSHOT") else None
                statement = Statement("cancel" if is_job else "drop-snapshot", name, if_exists, snapshot)
            case _:
                self._keyword("JOB")
                name, verb = self._name(), self._keyword("SUSPEND", "RESUME", "RESTART")
                statement = Statement(
                    "suspend" if verb == "SUSPEND" else "resume" if verb == "RESUME" else "restart", name
                )
        if self._position < len(self._tokens):
            raise self._expected("the end of the statement")
        return statement

    def _accept(self, *keywords: str) -> bool:
        ahead = self._tokens[self._position : self._position + len(keywords)]
        found = [token.text.upper() for token in ahead if not token.quoted] == list(keywords)
        self._position += len(keywords) if found else 0
        return found

    def _keyword(self, *choices: str) -> str:
        for choice in choices:
            if self._accept(choice):
                return choice
        raise self._expected(" or ".join(choices))

    def _name(self) -> str:
        if self._position == len(self._tokens) or not self._tokens[self._position].text:
            raise self._expected("a name")
        text, quoted = self._tokens[self._position]
        self._position += 1
        # Unquoted names have no case in SQL, and Kubernetes has only small letters.
        return text if quoted else text.lower()

    def _expected(self, what: str) -> InvalidInput:
        before = " ".join(token.text for token in self._tokens[: self._position])[-80:]
        found = repr(self._tokens[self._position].text[:40]) if self._position < len(self._tokens) else "nothing"
        return InvalidInput("sql", f"expected {what}{f' after {before!r}' if before else ''}, and found {found}")
