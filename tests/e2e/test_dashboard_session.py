"""What a real browser gives to another server on the dashboard's host, and what a session lets it do."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from tests.support.dashboard import Dashboard, account_token, chromium
from tests.support.objects import job

pytestmark = pytest.mark.slow

READ = {"apiGroups": ["hopsjobs.io"], "resources": ["*"], "verbs": ["get", "list", "watch", "create"]}


class RecordingHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.received.append(self.headers)
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(b"<h1>Another server</h1>")

    def log_message(self, *_):
        pass


@pytest.fixture
def neighbour():
    """A server on another port of 127.0.0.1. `received` has the headers of each request."""
    with ThreadingHTTPServer(("127.0.0.1", 0), RecordingHandler) as server:
        server.received, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    with browser.new_context() as context:
        context.set_default_timeout(90_000)
        yield context.new_page()


@pytest.fixture
def dashboard(request, api, page, kubeconfig, tmp_path):
    """Signed in, on the page of the Job `payroll`. With `--in-cluster` it is what a port-forward reaches."""
    options = getattr(request, "param", [])
    api.apply(job("payroll", description="Pays everyone"))
    with Dashboard(kubeconfig, tmp_path, *options) as dashboard:
        dashboard.job_path = f"/namespaces/{api.namespace}/jobs/payroll"
        if options:
            dashboard.token = account_token(api, "user", READ)
            api.wait(lambda: dashboard.request("GET", dashboard.job_path).status == 200, "the role to take effect")
            page.goto(dashboard.url)
            page.get_by_label("Token").fill(dashboard.token)
            page.keyboard.press("Enter")
        else:
            page.goto(dashboard.link)
        page.get_by_role("link", name="payroll", exact=True).click()
        expect(page.get_by_text("Pays everyone").first).to_be_visible()
        yield dashboard


@pytest.mark.parametrize("dashboard", [[], ["--in-cluster"]], ids=["loopback", "in-cluster"], indirect=True)
def test_what_another_port_receives_gives_no_access(api, page, dashboard, neighbour):
    page.goto(f"{neighbour.url}{dashboard.job_path}")

    assert page.evaluate("localStorage.length") == 0
    assert not any(dashboard.token in str(headers) for headers in neighbour.received)
    cookie = neighbour.received[0]["Cookie"]
    value = cookie.partition("=")[2]
    for more in ({}, {"Hopsjobs-Session": value}, {"Authorization": f"Bearer {value}"}):
        replayed = {"token": None, "headers": {"Cookie": cookie} | more}
        assert b"Pays everyone" not in dashboard.request("GET", dashboard.job_path, **replayed).data
        assert dashboard.request("POST", f"{dashboard.job_path}/run", {}, **replayed).status == 401
    assert not api.runs()


def test_a_page_on_another_port_can_neither_use_nor_embed_the_dashboard(api, page, dashboard, neighbour):
    url = dashboard.url + dashboard.job_path
    page.goto(neighbour.url)

    outcomes = page.evaluate(
        """async (url) => {
            const outcome = (promise) => promise.then(() => "answered", () => "blocked");
            const frame = Object.assign(document.createElement("iframe"), { src: url });
            await new Promise((loaded) => { frame.onload = loaded; document.body.append(frame); });
            const post = { method: "POST", body: "{}", mode: "no-cors", credentials: "include" };
            return [await outcome(fetch(url, { credentials: "include" })), await outcome(fetch(`${url}/run`, post))];
        }""",
        url,
    )
    with page.context.expect_page() as opened:
        page.evaluate("url => { window.opened = window.open(url); }", url)

    expect(opened.value.get_by_text("Pays everyone").first).to_be_visible()
    assert page.evaluate("window.opened.closed"), "The other page must lose its handle to the window."
    assert outcomes == ["blocked", "blocked"]
    assert not page.frames[1].url.startswith(dashboard.url)
    assert not api.runs()


def test_what_the_browser_stores_on_disk_does_not_sign_in_again(page, dashboard):
    assert dashboard.token not in page.evaluate("JSON.stringify(localStorage)")
    assert [cookie["expires"] for cookie in page.context.cookies()] == [-1]

    page.context.clear_cookies()
    page.goto(dashboard.url)

    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()


def test_going_back_restores_the_scroll_position(page, dashboard, neighbour):
    page.set_viewport_size({"width": 800, "height": 200})
    page.evaluate("scrollTo(0, 120)")

    page.evaluate("url => location.assign(url)", neighbour.url)
    expect(page.get_by_role("heading", name="Another server")).to_be_visible()
    page.go_back()

    expect(page.get_by_text("Pays everyone").first).to_be_visible()
    assert page.evaluate("scrollY") == 120
