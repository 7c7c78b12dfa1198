"""Oozie's expression language: JSP 2.0 EL, with Java's coercions."""

from rayflow.oozie.el.basic import BASIC
from rayflow.oozie.el.evaluator import CONSTANTS, Function, Functions, UnsetVariableError
from rayflow.oozie.el.secrets import Reference, as_operand, reference_in
from rayflow.oozie.el.syntax import SECRET
from rayflow.oozie.el.templates import Uses, render, render_first_pass, render_with_references, reveal, uses
from rayflow.oozie.el.values import ELError, Value

__all__ = [
    "BASIC",
    "CONSTANTS",
    "SECRET",
    "ELError",
    "Function",
    "Functions",
    "Reference",
    "UnsetVariableError",
    "Uses",
    "Value",
    "as_operand",
    "reference_in",
    "render",
    "render_first_pass",
    "render_with_references",
    "reveal",
    "uses",
]
