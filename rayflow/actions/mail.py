"""Writing and sending one mail, for the email action and for alerts."""

import mimetypes
import re
import smtplib
import socket
import ssl
from collections.abc import Iterable
from email import policy
from email.errors import NonASCIILocalPartDefect
from email.headerregistry import Address
from email.message import EmailMessage
from email.utils import formatdate, make_msgid

from rayflow.model.errors import InputError, RayflowError
from rayflow.model.site import Smtp

_PORTS = {"starttls": 587, "tls": 465, "none": 25}


class MailError(RayflowError):
    """A mail did not reach all of its recipients."""


def parse_addresses(text: str) -> list[Address]:
    """Parses a list with commas, such as `ops@example.org, Ada <ada@example.org>`."""
    text = re.sub(r"(\s*,)+", ",", _one_line(text)).strip(", ")
    problem = InputError(f"{text!r} is not a list of mail addresses with commas between them")
    try:
        header = policy.default.header_factory("To", text)
    except (ValueError, IndexError, AttributeError):  # The standard parser trips on some broken addresses.
        raise problem from None
    if any(not isinstance(defect, NonASCIILocalPartDefect) for defect in header.defects):
        raise problem
    return list(header.addresses)


def compose(
    smtp: Smtp,
    *,
    to: Iterable[Address],
    subject: str,
    body: str,
    cc: Iterable[Address] = (),
    bcc: Iterable[Address] = (),
    content_type: str = "text/plain",
    attachments: Iterable[tuple[str, bytes]] = (),
) -> EmailMessage:
    """Builds a mail. Line breaks in the subject and file names become spaces, so they add no header."""
    senders = parse_addresses(smtp.sender)
    if len(senders) != 1:
        raise InputError(f"site.smtp.sender in rayflow.toml must be one mail address, not {smtp.sender!r}")
    if not (kind := re.fullmatch(r"text/([\w.+-]+)\s*(;.*)?", content_type.strip(), re.IGNORECASE)):
        raise InputError(f"{content_type!r} is not a type of text; write it like text/plain or text/html")
    message = EmailMessage(policy.SMTP.clone(cte_type="7bit"))
    for name, addresses in {"From": senders, "To": list(to), "Cc": list(cc), "Bcc": list(bcc)}.items():
        if addresses:
            message[name] = addresses
    message["Subject"] = _one_line(subject)
    message["Date"] = formatdate(usegmt=True)
    message["Message-ID"] = make_msgid(domain=senders[0].domain)
    message["Auto-Submitted"] = "auto-generated"
    message.set_content(body, subtype=kind[1].lower())
    for name, content in attachments:
        guessed, packing = mimetypes.guess_type(name)
        main, _, sub = (guessed if guessed and not packing else "application/octet-stream").partition("/")
        message.add_attachment(content, maintype=main, subtype=sub, filename=_one_line(name))
    return message


def send(smtp: Smtp, message: EmailMessage) -> None:
    if not smtp.host:
        raise MailError("no mail server is set; set site.smtp.host in rayflow.toml")
    port, here = smtp.port or _PORTS[smtp.security], socket.gethostname()
    try:
        with _connect(smtp, smtp.host, port, here) as server:
            if smtp.security == "starttls":
                server.ehlo()
                if not server.has_extn("starttls"):
                    raise OSError('it offers no STARTTLS; to do without, set site.smtp.security = "none"')
                server.starttls(context=_trust(smtp))
            if smtp.user:
                server.login(smtp.user, smtp.password or "")
            refused = server.send_message(message)
    except (OSError, UnicodeError) as error:
        raise MailError(f"cannot send mail through {smtp.host}:{port} from {here}: {error}") from error
    if refused:
        raise MailError(f"{smtp.host} refused {', '.join(refused)}; the other recipients were sent the mail")


def _connect(smtp: Smtp, host: str, port: int, here: str) -> smtplib.SMTP:
    if smtp.security == "tls":
        return smtplib.SMTP_SSL(host, port, here, timeout=smtp.timeout, context=_trust(smtp))
    return smtplib.SMTP(host, port, here, timeout=smtp.timeout)


def _trust(smtp: Smtp) -> ssl.SSLContext:
    return ssl.create_default_context(cafile=smtp.ca_file)


def _one_line(text: str) -> str:
    # The email package decodes "=?...?=" in a value that it is given, and that could spell a line break.
    return " ".join(text.split()).replace("=?", "= ?")
