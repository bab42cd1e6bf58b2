"""The two parts of a browser's session."""

import base64

import pytest

from hopsjobs.web.browser_session import BrowserSession

TOKEN = "eyJhbGciOiJFUzI1NiJ9.a-token-of-some-length.signature"


def test_both_parts_together_give_the_token():
    assert BrowserSession.start(TOKEN).token() == TOKEN


def test_neither_part_holds_the_token():
    session = BrowserSession.start(TOKEN)
    assert TOKEN not in session.key
    assert TOKEN.encode() not in base64.b64decode(session.encrypted_token)


def test_the_key_of_another_session_with_the_same_token_gives_nothing():
    first, second = BrowserSession.start(TOKEN), BrowserSession.start(TOKEN)
    assert BrowserSession(first.key, second.encrypted_token).token() is None


@pytest.mark.parametrize("encrypted_token", ["", "a", "é", "===="])
def test_a_malformed_header_gives_nothing(encrypted_token):
    assert BrowserSession("key", encrypted_token).token() is None
