"""Oozie's expression language: JSP 2.0 EL, with Java's coercions."""

from rayflow.oozie.el.basic import BASIC
from rayflow.oozie.el.evaluator import CONSTANTS, Function, Functions, UnsetVariableError
from rayflow.oozie.el.templates import Uses, render, render_first_pass, uses
from rayflow.oozie.el.values import ELError, Value

__all__ = [
    "BASIC",
    "CONSTANTS",
    "ELError",
    "Function",
    "Functions",
    "UnsetVariableError",
    "Uses",
    "Value",
    "render",
    "render_first_pass",
    "uses",
]
