"""The `email` action."""

from email.headerregistry import Address

from rayflow.actions import mail
from rayflow.actions.context import ActionContext
from rayflow.actions.programs import check_stop
from rayflow.actions.staging import file_errors
from rayflow.files.uris import Uri
from rayflow.model.errors import ActionError, InputError
from rayflow.model.outcome import Outcome, Succeeded

ATTACHMENT_LIMIT = 50 * 2**20


def run(ctx: ActionContext) -> Outcome:
    body = ctx.body
    to, cc, bcc = (_addresses(ctx, tag) for tag in ("to", "cc", "bcc"))
    if not to:
        raise ActionError("EM001", "<to> names no recipient")
    try:
        message = mail.compose(
            ctx.site.smtp,
            to=to,
            cc=cc,
            bcc=bcc,
            subject=body.value("subject"),
            body=body.value("body"),
            content_type=body.value("content_type") or "text/plain",
            attachments=_attachments(ctx),
        )
    except InputError as error:
        raise ActionError("EM002", str(error)) from None
    check_stop(ctx)
    try:
        mail.send(ctx.site.smtp, message)
    except mail.MailError as error:
        raise ActionError("EM007", str(error)) from error
    ctx.say(f"sent {message['Message-ID']} to {', '.join(map(str, [*to, *cc, *bcc]))}")
    return Succeeded()


def _addresses(ctx: ActionContext, tag: str) -> list[Address]:
    try:
        return mail.parse_addresses(ctx.body.value(tag))
    except InputError as error:
        raise ActionError("EM004", f"<{tag}>: {error}") from None


def _attachments(ctx: ActionContext) -> list[tuple[str, bytes]]:
    attachments, total = [], 0
    for path in filter(None, map(str.strip, ctx.body.value("attachment").split(","))):
        with file_errors("EM008", f"cannot attach {path}"):
            # As in Oozie: a workflow must not be a way to mail out the worker's own files.
            if Uri.parse(ctx.files.resolve(path)).scheme == "file" and not ctx.files.is_mounted(path):
                raise OSError("it is a local file, outside every mount")
            entry = ctx.files.require(path)
            if (total := total + entry.size) > ATTACHMENT_LIMIT:
                raise OSError("a mail's attachments can be 50 MiB in all")
            attachments.append((entry.name, ctx.files.read_bytes(path)))
    return attachments
