"""The `approval` action: its task only words the question, and the runner waits for the answer."""

from typing import Any

from rayflow.actions.context import ActionContext
from rayflow.model.approval import LONGEST_TEXT, read_timeout
from rayflow.model.errors import InputError
from rayflow.model.outcome import AwaitApproval, Outcome


def run(ctx: ActionContext) -> Outcome:
    return ask(ctx, ctx.body.value("question"), ctx.body.value("timeout") or None)


def ask(ctx: ActionContext, question: Any, timeout: Any) -> Outcome:
    if not isinstance(question, str) or not question.strip():
        raise InputError(
            f"an approval's question is a text, not {ctx.secrets.masker.text(repr(question)):.60}"
        )
    if len(question) > LONGEST_TEXT:
        raise InputError(f"a question has {LONGEST_TEXT:,} characters at most; put the details in a report")
    return AwaitApproval(ctx.secrets.masker.text(question.strip()), read_timeout(timeout))
