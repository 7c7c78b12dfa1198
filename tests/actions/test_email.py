"""Against a real SMTP server."""

import email
import ssl
from contextlib import ExitStack
from dataclasses import replace
from email import policy

import pytest
import trustme

from rayflow.model.site import Site, Smtp
from tests.support.actions import free_port, write

smtp = pytest.importorskip("aiosmtpd.smtp", reason="needs aiosmtpd, from the extra test-clients")
controller = pytest.importorskip("aiosmtpd.controller")
pytestmark = pytest.mark.filterwarnings("ignore:Session.login_data", "ignore:Requiring AUTH")


class Inbox(list):
    async def handle_RCPT(self, server, session, envelope, address, options):
        if address.startswith("nobody"):
            return "550 no such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.append((envelope.rcpt_tos, email.message_from_bytes(envelope.content, policy=policy.default)))
        return "250 OK"


@pytest.fixture
def serve(bench):
    """Starts a server, which wants a password if it has TLS, and points the bench at it."""
    authority = trustme.CA()
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    ca_file = str(write(bench.folder / "ca.pem", authority.cert_pem.bytes()))

    def check(server, session, envelope, mechanism, login):
        return smtp.AuthResult(success=login.password == b"hunter2", handled=False)

    def start(offers="starttls", **changes):
        signs_in = {"authenticator": check, "auth_required": True, "auth_require_tls": False}
        options = {
            "starttls": {"tls_context": context, "require_starttls": True, **signs_in},
            "tls": {"ssl_context": context, **signs_in},
            "none": {},
        }[offers]
        server = controller.Controller(inbox := Inbox(), hostname="127.0.0.1", port=free_port(), **options)
        server.start()
        stack.callback(server.stop)
        user = None if offers == "none" else "etl"
        given = Smtp("127.0.0.1", server.port, offers, "jobs@example.org", user, "hunter2", ca_file)
        bench.site = Site(smtp=replace(given, **changes))
        return inbox

    with ExitStack() as stack:
        yield start


def mail(to="ops@example.org", subject="Done", rest=""):
    return f"<email><to>{to}</to><subject>{subject}</subject><body>Grüße\n.\nbye</body>{rest}</email>"


@pytest.mark.parametrize("security", ["starttls", "tls", "none"])
def test_a_mail_arrives_whole(bench, serve, security):
    inbox = serve(security)
    write(bench.lake / "out/報告.csv", b"a,\xff\n")
    rest = (
        "<cc>Ada &lt;ada@example.org></cc><bcc>audit@example.org</bcc><content_type>text/html</content_type>"
    )
    bench.run(
        mail("a@example.org,\n b@example.org,", "Zürich", f"{rest}<attachment>/out/報告.csv</attachment>")
    )
    [(recipients, message)] = inbox
    assert sorted(recipients) == [f"{name}@example.org" for name in ("a", "ada", "audit", "b")]
    assert (message["Subject"], message["From"], message["Bcc"]) == ("Zürich", "jobs@example.org", None)
    assert message.get_body(["html"]).get_content().splitlines() == ["Grüße", ".", "bye"]
    [attached] = message.iter_attachments()
    assert (attached.get_filename(), attached.get_payload(decode=True)) == ("報告.csv", b"a,\xff\n")


def test_a_subject_adds_no_header(bench, serve):
    inbox = serve()
    bench.run(mail(subject="late\nBcc: eve@example.org"))
    [(recipients, message)] = inbox
    assert (recipients, message["Subject"]) == (["ops@example.org"], "late Bcc: eve@example.org")


@pytest.mark.parametrize(
    ("server", "action", "code", "words"),
    [
        ({"password": "wrong"}, mail(), "EM007", "credentials invalid"),
        ({"ca_file": None}, mail(), "EM007", "certificate verify failed"),
        ({"offers": "none", "security": "starttls"}, mail(), "EM007", "offers no STARTTLS"),
        ({"host": None}, mail(), "EM007", "set site.smtp.host"),
        ({}, mail("nobody@example.org"), "EM007", "no such user"),
        ({}, mail(""), "EM001", "no recipient"),
        ({}, mail("a@example.org; b@example.org"), "EM004", "with commas"),
        ({}, mail(rest="<attachment>/absent</attachment>"), "EM008", "does not exist"),
        ({}, mail(rest=f"<attachment>file://{__file__}</attachment>"), "EM008", "outside every mount"),
    ],
)
def test_errors_name_their_cause_and_send_nothing(bench, serve, server, action, code, words):
    inbox = serve(**server)
    error = bench.error(action)
    assert (error.code, inbox) == (code, [])
    assert words in error.message


def test_one_refused_recipient_is_an_error_and_the_others_get_the_mail(bench, serve):
    inbox = serve()
    assert "refused nobody@example.org" in bench.error(mail("nobody@example.org, a@example.org")).message
    assert inbox[0][0] == ["a@example.org"]
