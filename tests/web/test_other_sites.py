"""A real browser, in which a reviewer has the dashboard open and also a page from another origin."""

import json
import sys

import pytest

from tests.dashboard.browsing import chromium
from tests.harness.processes import Process, free_port, is_listening, wait_until
from tests.web.api import Api

SIGN_IN = "token => fetch('/v1/session', {method: 'POST', body: JSON.stringify({token})}).then(reply => reply.status)"
POST = """([url, body]) => fetch(url, {method: 'POST', body, mode: 'no-cors', credentials: 'include'})
    .then(() => 'answered', () => 'blocked')"""
READ = "url => fetch(url, {credentials: 'include'}).then(reply => reply.text(), () => 'blocked')"
LISTEN = """url => new Promise(done => Object.assign(
    new EventSource(url, {withCredentials: true}), {onmessage: () => done('heard'), onerror: () => done('blocked')}))"""
FRAME = """url => new Promise(done => document.body.append(
    Object.assign(document.createElement('iframe'), {src: url, onload: () => done()})))"""


@pytest.fixture
def other_site(tmp_path):
    """On another port of the same host, so that even a SameSite cookie goes along with its requests."""
    port = free_port()
    command = [sys.executable, "-m", "http.server", "--bind", "127.0.0.1", "--directory", tmp_path, port]
    with Process(command, tmp_path / "site.log"):
        wait_until(lambda: is_listening(port))
        yield f"http://127.0.0.1:{port}/"


def test_other_page_cannot_read_decide_or_frame_with_or_without_tokens(api, guarded, secrets, other_site):
    with chromium() as browser:
        for target in (api, Api(guarded, secrets["all"])):
            alert = target.flagged_pair()
            case = f"/v1/alerts/{alert['id']}"
            dismissal = [f"{target.url}{case}/decision", json.dumps({"decision": "coincidence", "revision": 1})]
            context = browser.new_context()
            dashboard, other = context.new_page(), context.new_page()
            dashboard.goto(target.url)
            assert target is api or dashboard.evaluate(SIGN_IN, secrets["review"]) == 200
            other.goto(other_site)

            other.evaluate(POST, dismissal)
            other.evaluate(FRAME, target.url)

            assert target.get(case)["status"] == "open"
            assert other.evaluate(READ, target.url + case) == "blocked"
            assert other.evaluate(LISTEN, f"{target.url}/v1/alerts/stream?after=0") == "blocked"
            assert not other.frames[1].url.startswith(target.url)
            # The very same request works from the dashboard's own page.
            dashboard.evaluate(POST, dismissal)
            assert target.get(case)["status"] == "dismissed"
