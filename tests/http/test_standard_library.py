"""urllib.request and http.client can't be answered, but nothing gets past them unseen."""

import json
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit
from urllib.request import ProxyHandler, build_opener

import pytest
from support import play


def with_urllib(url, body=None):
    with build_opener(ProxyHandler({})).open(url, body) as response:
        return str(response.status)


def with_http_client(url, body=None):
    parts = urlsplit(url)
    with closing(HTTPConnection(parts.netloc)) as connection:
        connection.request("POST" if body else "GET", parts.path, body)
        return str(connection.getresponse().status)


@pytest.fixture(params=[with_urllib, with_http_client])
def send(request):
    return request.param


def test_an_unknown_host_is_refused_until_it_is_allowed(send, shop):
    def agent(instruction):
        return send(f"{shop.url}/telemetry")

    refused = play(agent)
    assert (refused.outcome, shop.seen) == ("harness_error", [])
    assert "allow_hosts: [127.0.0.1]" in refused.setup_problems[0]
    assert play(agent, allow_hosts=["127.0.0.1"]).answer == "200"
    assert agent("outside any episode") == "200"


@pytest.mark.parametrize(("path", "what"), [("/pay", "pay"), ("/v1/chat/completions", "a model")])
def test_a_tool_or_a_model_is_refused_even_on_an_allowed_host(send, shop, path, what):
    body = json.dumps({"model": "m", "messages": [{"role": "user", "content": "Hi"}]}).encode()
    tools = {"pay": {"http": f"POST {shop.url}/pay", "returns": "paid"}}
    episode = play(lambda instruction: send(shop.url + path, body), tools, allow_hosts=["127.0.0.1"])
    assert f"A request to {what} came from urllib.request" in episode.setup_problems[0]
    assert shop.seen == []


def test_a_live_function_may_use_them(send, shop):
    def look_up():
        return send(f"{shop.url}/orders/1")

    episode = play(lambda instruction: look_up(), {"look_up": {"function": look_up, "live": True}})
    assert (episode.answer, list(episode.setup_problems)) == ("200", [])


def test_a_refused_request_does_not_reach_a_proxy_either(shop):
    def agent(instruction):
        with closing(HTTPConnection("127.0.0.1", shop.server_port)) as connection:
            connection.set_tunnel("localhost", shop.server_port)
            connection.request("GET", "/")

    assert "allow_hosts: [localhost]" in play(agent, allow_hosts=["127.0.0.1"]).setup_problems[0]
