"""An installation as a team runs it: two gateways on PostgreSQL, with S3 storage, TLS and a mail server."""

import secrets
import socket
import ssl
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from email import message_from_bytes, policy

import httpx
import pytest
import trustme

from tests.support.gateway import LAKE, Gateway


class Inbox(list):
    async def handle_DATA(self, server, session, envelope):
        self.append(message_from_bytes(envelope.content, policy=policy.default))
        return "250 OK"


@contextmanager
def mail_server(inbox):
    """Gives its port."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    server = pytest.importorskip("aiosmtpd.controller").Controller(inbox, hostname="127.0.0.1", port=port)
    server.start()
    try:
        yield port
    finally:
        server.stop()


@contextmanager
def two_gateways(folder, postgres, s3_environment):
    """Gives the first. Its `peer` is the second, and its `inbox` has the mails that either has sent."""
    authority, trust = trustme.CA(), ssl.create_default_context()
    authority.configure_trust(trust)
    authority.cert_pem.write_to_path(folder / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem := folder / "pem")
    bucket, inbox, lake = f"test-{secrets.token_hex(4)}", Inbox(), folder / "lake"
    httpx.put(f"{s3_environment['AWS_ENDPOINT_URL']}/{bucket}", trust_env=False).raise_for_status()
    lake.mkdir()
    with ExitStack() as stack:
        env = {
            **s3_environment,
            "SSL_CERT_FILE": str(folder / "ca.pem"),
            "RAYFLOW_DATABASE_URL": stack.enter_context(postgres.new_database()),
            "RAYFLOW_STORAGE_URL": f"s3://{bucket}",
            "RAYFLOW_TOKEN": secrets.token_hex(16),
            "RAYFLOW_SECRET_KEY": secrets.token_hex(32),
            "RAYFLOW_SITE__SMTP__HOST": "127.0.0.1",
            "RAYFLOW_SITE__SMTP__PORT": str(stack.enter_context(mail_server(inbox))),
            "RAYFLOW_SITE__SMTP__SECURITY": "none",
        }
        flags = ("--tls-cert", pem, "--mount", f"{LAKE}={lake}")
        first, second = both = [Gateway(folder / name, *flags, env=env, verify=trust) for name in "ab"]
        first.peer, first.lake, first.inbox = second, lake, inbox
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda each: stack.callback(each.start().stop), both))
        yield first
    for each in both:
        assert "Traceback" not in each.log.read_text(), each.log.read_text()
