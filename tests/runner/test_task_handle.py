"""A task's handle, with a stand-in for its runner."""

import asyncio
from unittest.mock import MagicMock

import pytest

from rayflow.model.outcome import Errored, Succeeded
from rayflow.protocol.messages import ExternalJobStatus, RunNode, TaskEnded
from rayflow.runner.task_handle import ResultTask

DAMAGED = Errored("JA018", "the snapshot is damaged", fatal=True)


@pytest.mark.parametrize(
    ("report", "result"),
    [
        (ExternalJobStatus(None), None),
        (ExternalJobStatus(Succeeded()), Succeeded()),
        (TaskEnded(DAMAGED), DAMAGED),
    ],
)
def test_a_poll_has_a_result_even_if_its_worker_cannot_load_the_code(report, result):
    async def scenario():
        task = ResultTask(MagicMock(), RunNode())
        await task.on_report(report)
        return task.result.result()

    assert asyncio.run(scenario()) == result
