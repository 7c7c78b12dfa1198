"""What a form is told of a workflow's parameters."""

import inspect
from datetime import date, datetime
from enum import Enum, Flag, IntEnum
from typing import Annotated, Literal

import pytest

import rayflow as rf
from rayflow.authoring.parameters import parameters_of
from rayflow.model.parameter import Parameter

Region = Enum("Region", {"EUROPE": "eu", "ASIA": "as"})
Level = IntEnum("Level", "LOW HIGH")
Access = Flag("Access", "READ WRITE")
NONE = inspect.Parameter.empty


@pytest.mark.parametrize(
    ("hint", "default", "told"),
    [
        (NONE, NONE, {"required": True}),
        (int, NONE, {"required": True, "type": "int", "format": "integer"}),
        (NONE, 0.5, {"default": "0.5", "type": "float", "format": "number"}),
        ("bool | None", None, {"default": "null", "type": "bool", "choices": ("true", "false")}),
        (Region, Region.ASIA, {"default": "as", "type": "Region", "choices": ("eu", "as")}),
        (NONE, Level.LOW, {"default": "1", "type": "Level", "choices": ("1", "2")}),
        (Access, Access.READ, {"default": "1", "type": "Access"}),
        (Literal["a", 2], "a", {"default": "a", "choices": ("a", "2")}),
        (Literal["2", 2], 2, {"default": "2"}),
        (Annotated[date, "x"], date(2024, 1, 2), {"default": "2024-01-02", "type": "date", "format": "date"}),
        (NONE, rf.nominal_date(-1), {"default": "rf.nominal_date(-1)", "type": "date", "format": "date"}),
        (datetime, NONE, {"required": True, "type": "datetime"}),
        (list[int], [1], {"default": "[1]", "type": "list[int]"}),
        (dict, {"password": "hunter2-secret"}, {"default": '{"password": "***"}', "type": "dict"}),
        (str, "pg://ana:hunter2@db/x", {"default": "pg://ana:***@db/x", "type": "str"}),
        ("NotImported", NONE, {"required": True}),
    ],
)
def test_a_parameter_is_described_as_it_will_be_read(hint, default, told):
    def flow(x): ...

    flow.__annotations__ = {} if hint is NONE else {"x": hint}
    flow.__defaults__ = None if default is NONE else (default,)
    assert parameters_of(flow, inspect.signature(flow)) == (Parameter("x", **told),)
