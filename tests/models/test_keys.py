"""A key reaches its provider and nothing else, and a failed connection names its cause."""

import datetime
import os
import select
import socket
import socketserver
import ssl
import subprocess
import sys
import threading

import pytest
from aiohttp import web
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.support.datasets import echoes
from tests.support.server import ModelServer

pytestmark = pytest.mark.usefixtures("quick_retries")
KEY = "sk-dummy-0123456789abcdef"
HOST = "provider.test"  # never looked up: only the proxy below hears the name
WIRES = [("openai/m",), ("anthropic/m",), ("openai/m", "--images")]


class Proxy(socketserver.ThreadingTCPServer):
    """Records each request's head, then tunnels to `port` on loopback or answers `status`."""

    daemon_threads, port, status = True, None, 403

    def finish_request(self, client, _):
        with client.makefile("rb", buffering=0) as lines:
            self.heard.append(b"".join(iter(lambda: lines.readline().strip(), b"")).decode())
        if not self.port:
            client.sendall(b"HTTP/1.1 %d No\r\nContent-Length: 0\r\n\r\n" % self.status)
            return
        client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
        with socket.create_connection(("127.0.0.1", self.port)) as server:
            other = {client: server, server: client}
            while data := (ready := select.select(list(other), [], [])[0][0]).recv(65536):
                other[ready].sendall(data)


@pytest.fixture
def proxy(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    with Proxy(("127.0.0.1", 0), None) as started:
        started.heard, started.address = [], f"127.0.0.1:{started.server_address[1]}"
        threading.Thread(target=started.serve_forever, args=(0.01,), daemon=True).start()
        for name in ("HTTP_PROXY", "HTTPS_PROXY"):
            monkeypatch.setenv(name, f"http://me:hunter2@{started.address}")
        point_at(f"https://{HOST}", monkeypatch)
        yield started
        started.shutdown()


@pytest.fixture
def tls(workspace):
    """A server with a certificate for HOST that it signed itself, kept in `authority.pem`."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name, day = x509.Name.from_rfc4514_string(f"CN={HOST}"), datetime.timedelta(1)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName([x509.DNSName(HOST)]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem, form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    (workspace / "authority.pem").write_bytes(certificate.public_bytes(pem))
    (workspace / "key.pem").write_bytes(key.private_bytes(pem, form, serialization.NoEncryption()))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("authority.pem", "key.pem")
    with ModelServer(tls=context) as started:
        yield started


def point_at(origin, monkeypatch):
    for provider in ("OPENAI", "ANTHROPIC"):
        monkeypatch.setenv(f"{provider}_BASE_URL", f"{origin}/v1")
        monkeypatch.setenv(f"{provider}_API_KEY", KEY)


def complaint(cli, *model):
    ran = cli("compare", echoes(1), "-m", *model, "--json")
    assert ran.code == 4 and "hunter2" not in ran.out + ran.err
    return ran.json["warnings"][0]["message"]


@pytest.mark.parametrize("model", WIRES)
@pytest.mark.parametrize(("status", "fix"), [(403, "NO_PROXY"), (407, "USER:PASSWORD")])
def test_a_proxy_hears_no_key_and_its_refusal_is_named(cli, proxy, monkeypatch, model, status, fix):
    proxy.status = status
    if status == 407:  # with no login of its own, aiohttp would offer `Authorization` as one
        monkeypatch.setenv("HTTPS_PROXY", proxy.address)
    message = complaint(cli, *model)
    assert f"HTTPS_PROXY answered HTTP {status}" in message and fix in message
    (head,) = proxy.heard
    assert head.startswith(f"CONNECT {HOST}:443") and KEY not in head


def test_an_unknown_authority_is_named_and_once_trusted_gets_the_key(cli, proxy, tls):
    proxy.port = int(tls.origin.rpartition(":")[2])
    message = complaint(cli, "openai/m")
    assert f"certificate of {HOST} is not trusted" in message and "SSL_CERT_FILE" in message
    assert tls.calls == []
    trusting = os.environ | {"SSL_CERT_FILE": "authority.pem"}
    subprocess.run([sys.executable, "-m", "contlab", "resume", "latest"], env=trusting, check=True)
    assert [call.headers["Authorization"] for call in tls.calls] == [f"Bearer {KEY}"]
    assert len(proxy.heard) == 2 and KEY not in "".join(proxy.heard)


def test_plain_http_goes_through_a_proxy_only_without_a_key(cli, proxy, server, monkeypatch):
    monkeypatch.setattr("contlab.models.network._LOOPBACK", ())
    point_at(server.origin, monkeypatch)
    assert cli("compare", echoes(1), "-m", "openai/m", "-m", "anthropic/m").code == 0
    assert (len(server.calls), proxy.heard) == (2, [])
    complaint(cli, server.model())
    assert proxy.heard[0].startswith(f"POST {server.url}")


def test_a_proxy_that_is_down_or_of_another_kind_is_named(cli, proxy, monkeypatch):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unheard.getsockname()[1]}"
        monkeypatch.setenv("HTTPS_PROXY", f"me:hunter2@{address}")
        assert f"HTTPS_PROXY ({address}) cannot be reached" in complaint(cli, "openai/m")
    monkeypatch.setenv("HTTPS_PROXY", f"socks5://{proxy.address}")
    ran = cli("compare", echoes(1), "-m", "openai/m")
    assert ran.code == 2 and "must name an HTTP proxy" in ran.err


@pytest.mark.parametrize("model", WIRES)
@pytest.mark.parametrize("status", [302, 307])
def test_a_redirect_takes_no_key_elsewhere(cli, server, monkeypatch, model, status):
    point_at(server.origin, monkeypatch)
    with ModelServer() as elsewhere:
        server.respond = lambda call: web.Response(
            status=status, headers={"Location": elsewhere.origin + call.request.path}
        )
        assert f"HTTP {status}" in complaint(cli, *model)
    assert (len(server.calls), elsewhere.calls) == (1, [])


def test_a_proxy_hears_no_hub_token(proxy):
    hub = os.environ | {"HF_TOKEN": KEY, "HF_ENDPOINT": f"https://{HOST}", "HF_HOME": "hub"}
    hub.pop("HF_HUB_OFFLINE", None)
    command = [sys.executable, "-m", "contlab", "compare", echoes(1), "-m", "local/some/model"]
    assert subprocess.run(command, env=hub, check=False).returncode == 2
    assert proxy.heard and KEY not in "".join(proxy.heard)
