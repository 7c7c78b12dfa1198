"""An app that is resolved once with markers for its parameters, so that a trigger only fills them in."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from typing import Any

from rayflow.model.run import RunSpec, Source, Triggered
from rayflow.model.values import as_properties
from rayflow.oozie.taint.propagation import MARKER, as_triggered, tainted_properties
from rayflow.oozie.taint.sinks import SETTINGS, TaintSink, is_word, mentions, worst_sink


class RunSpecTemplate:
    """`evaluated` has the templates that went into the graph as it was read, if they are known."""

    def __init__(self, spec: RunSpec, marks: Mapping[str, str], evaluated: Collection[str] | None) -> None:
        self._spec, self._marks = spec, marks
        self._marked = {name: text for name, text in spec.params.items() if MARKER in str(text)}
        self.is_exact = not (
            evaluated is None
            or MARKER in repr(spec.workflow)
            or any(name.startswith(SETTINGS) or "${" in text for name, text in self._marked.items())
            or (self._marked and any(mentions(template, self._marked) for template in evaluated))
        )
        """Whether `fill` gives just what reading the app with those values would."""

    @cached_property
    def _takers(self) -> dict[str, list[str]]:
        return tainted_properties(self._spec.workflow, self._spec.params, self._marks)

    @cached_property
    def _exposures(self) -> dict[str, TaintSink]:
        return {
            name: worst_sink(
                self._spec.workflow, [each for each, held in self._takers.items() if name in held]
            )
            for name in self._marks
        }

    def triggered(self, params: Mapping[str, Any]) -> Triggered:
        """For the run of an Oozie app that has these values from a trigger-only token."""
        return as_triggered(
            self._takers, {name: is_word(value) for name, value in as_properties(params).items()}
        )

    def objection(self, params: Mapping[str, Any]) -> str | None:
        """Why a trigger-only token may not give an Oozie app these values."""
        for name, value in as_properties(params).items():
            if why := self._exposures[name].objection(value):
                return f"a trigger-only token may not give '{name}' this value: {why}"
        return None

    def fill(self, params: Mapping[str, Any], at: datetime, source: Source) -> RunSpec:
        """For an Oozie app, `params` must be text."""
        values = {self._marks[name].replace(MARKER, ""): value for name, value in params.items()}
        filled = {name: _filled(text.split(MARKER), values) for name, text in self._marked.items()}
        merged = {**self._spec.params, **filled}
        spec = replace(self._spec, params=merged, nominal_time=at, data_time=at, source=source)
        is_marked = source.restricted and not spec.workflow.result_of
        return replace(spec, triggered=self.triggered(params)) if is_marked else spec


def _filled(pieces: list[str], values: Mapping[str, Any]) -> Any:
    """Every second piece is a mark's middle."""
    if len(pieces) == 3 and not pieces[0] and not pieces[2]:
        return values[pieces[1]]
    return "".join(values[piece] if at % 2 else piece for at, piece in enumerate(pieces))
