"""Proxies on one core, between wrk and nginx on another. It needs both programs, and taskset."""

import json
import re
import socket
import subprocess
import time
from contextlib import contextmanager
from statistics import median

from measure import CHAOSBENCH, scratch
from workload import lookup

# Not those that stall a connection, whose wait would be timed in place of the proxy.
_FAULTS = "error,rate_limit,empty,malformed,missing_field,wrong_type,injection"
# The request id makes every answer different.
_NGINX = """
daemon off; master_process off; pid {home}/pid; error_log {home}/log;
events {{}}
http {{
  access_log off; keepalive_requests 1000000;
  client_body_temp_path {home}; proxy_temp_path {home}; fastcgi_temp_path {home};
  uwsgi_temp_path {home}; scgi_temp_path {home};
  server {{ listen 127.0.0.1:{port}; default_type application/json; return 200 '{body}'; }}
}}
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def serving(core, port, *command):
    with subprocess.Popen(
        ["taskset", "-c", core, *map(str, command)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as server:
        try:
            for _ in range(300):
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()


def _wrk(url, connections, seconds):
    command = ["taskset", "-c", "0", "wrk", "-t1", f"-c{connections}", f"-d{seconds}", "--latency", f"{url}/orders"]
    said = subprocess.check_output(command, text=True)
    failed, sent = re.search(r"Non-2xx.*: (\d+)", said), int(re.search(r"(\d+) requests in", said)[1])
    assert not failed or int(failed[1]) < 0.1 * sent, said  # no more than the faults explain
    value, unit = re.search(r"50%\s+([\d.]+)(\w+)", said).groups()
    return float(re.search(r"Requests/sec:\s+([\d.]+)", said)[1]), float(value) * {"us": 1e-3, "ms": 1, "s": 1e3}[unit]


def proxy(python_of):
    home, upstream_port, port = scratch(), free_port(), free_port()
    home.mkdir()
    body = json.dumps({"request": "$request_id", "orders": [lookup(position) for position in range(3)]})
    (home / "nginx.conf").write_text(_NGINX.format(home=home, port=upstream_port, body=body))
    with serving("0", upstream_port, "nginx", "-c", home / "nginx.conf") as upstream:
        mitmdump = [python_of("mitmproxy").with_name("mitmdump"), "-q", "--set", f"confdir={home}"]
        mitmdump += ["--mode", f"reverse:{upstream}", "--listen-host", "127.0.0.1", "-p", port]
        commands = {
            "chaosbench": lambda: [
                *CHAOSBENCH,
                "proxy",
                "--upstream",
                upstream,
                "--port",
                port,
                "--ratio",
                0.1,
                "--faults",
                _FAULTS,
                "--out",
                scratch(),
            ],
            "mitmproxy": lambda: mitmdump,
            "mitmproxy, writing its flows": lambda: [*mitmdump, "-w", scratch()],
        }
        direct = _wrk(upstream, 1, 2)[1]
        seen = {name: [] for name in commands}
        for _ in range(3):
            for name, command in commands.items():
                with serving("1", port, *command()) as url:
                    seen[name].append((_wrk(url, 1, 2)[1] - direct, _wrk(url, 64, 5)[0]))
    return {
        name: f"{median(rate for _, rate in runs):,.0f} requests/s; "
        f"one at a time, it adds {median(added for added, _ in runs):.2f} ms"
        for name, runs in seen.items()
    }
