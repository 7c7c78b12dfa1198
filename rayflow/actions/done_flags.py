"""The end of a Python workflow that produces data: it gathers the result, and then writes the done flags.

So a run cannot succeed without its flags, and they are written where its steps' files are.
"""

from rayflow.actions.context import ActionContext
from rayflow.actions.steps import control
from rayflow.files.errors import FilesError
from rayflow.model.errors import ActionError
from rayflow.model.outcome import Outcome, Succeeded


def gather_and_flag(ctx: ActionContext) -> Outcome:
    outcome = control.gather(ctx)
    for instance in ctx.spec.workflow.outputs if isinstance(outcome, Succeeded) else ():
        try:
            ctx.files.sync(instance.uri)  # A flag must not outlast the data that it stands for.
            if instance.dataset.done_flag:
                ctx.files.write_bytes(instance.flag, b"")
        except FilesError as error:
            remedy = "`rayflow rerun --failed` tries again, and repeats no step"
            raise ActionError(
                "JA009", f"the done flag of {instance.dataset.name}: {error}; {remedy}"
            ) from None
    return outcome
