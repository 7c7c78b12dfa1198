"""`rf.secret`."""

import os
import sys
from contextlib import closing

from rayflow.authoring import attempt_secrets
from rayflow.authoring.calls import tracing
from rayflow.model.errors import InputError
from rayflow.model.named_secret import check_name
from rayflow.model.run import MARK_VARIABLE, WORKER_SET_VARIABLE


def secret(name: str) -> str:
    """The value of a secret that `rayflow secret set` has stored. It is masked in all that the run writes.

    Each attempt gets the value as it is then. In a direct call it comes from this machine's store.

    Args:
        name: The secret's name.

    Raises:
        RayflowError: There is no such secret, or the call is in a workflow's body or at a module's top level.

    Example:
        >>> @rf.step
        ... def authorization():
        ...     return {"Authorization": f"Bearer {rf.secret('vendor')}"}
    """
    # In either place the value would be pickled with the workflow, and so stored with the run.
    if tracing() or sys._getframe(1).f_code.co_name == "<module>":
        raise InputError("call rf.secret() inside the step or the hook that needs it")
    if attempt := attempt_secrets.current():
        return attempt.fetch(name)
    if MARK_VARIABLE in os.environ or WORKER_SET_VARIABLE in os.environ:
        raise InputError("call rf.secret() in the step itself, and pass the value to the processes it starts")
    return _from_own_store(check_name(name))


def _from_own_store(name: str) -> str:
    from rayflow.settings import Settings
    from rayflow.store import named_secrets
    from rayflow.store.store import Store

    if (settings := Settings.load()).url:
        raise InputError(f"a gateway gives the secret '{name}' only to its runs; in a test, patch rf.secret")
    with closing(Store.of(settings).database) as database, database.read() as connection:
        return named_secrets.get(connection, name).value()
