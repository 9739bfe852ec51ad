import pytest
from support import play


@pytest.mark.parametrize("allowed", ["127.0.0.1", "127.0.0.1:{port}", "*"])
def test_allowing_a_host_does_not_take_a_commands_tool_calls_past_their_mock(shop, command_that_gets, allowed):
    tools = {"get": {"http": f"GET {shop.url}/mocked", "returns": "mock"}}
    episode = play(command_that_gets("/mocked", "/other"), tools, allow_hosts=[allowed.format(port=shop.server_port)])
    assert (episode.error, episode.tool_calls, shop.seen) == (None, 1, [("GET", "/other")])
