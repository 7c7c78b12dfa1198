"""Finds the simple commands of a shell script. It reads enough of the grammar to tell a command from text."""

import re
from dataclasses import dataclass, field

_OPERATOR = re.compile(r";;&?|;&|&&|\|\||\|&|[;|\n()]|&(?!>)")
_REDIRECTION = re.compile(r"\d*(<<<|<<-?|&>>?|>>|[<>]&|>\||[<>](?!\())")
_PLAIN = re.compile(r"""[^\s;&|()<>'"`$\\]+""")
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)(?:\[.*\])?\+?=(.*)", re.DOTALL)
_VARIABLE = re.compile(r"\$(?:(\w+)|\{(\w+)\})")
_BEFORE_A_COMMAND = frozenset(
    {"if", "then", "else", "elif", "fi", "while", "until", "do", "done", "{", "}", "!"}
)
_DEEPEST = 40
_LONGEST_VALUE = 2**16


@dataclass(slots=True)
class Command:
    words: list[str]
    """Without quotes. A variable that the script sets to plain text is filled in, and any other is left."""
    input: str = ""
    """Its here-document."""


@dataclass(slots=True)
class Script:
    commands: list[Command] = field(default_factory=list)
    functions: set[str] = field(default_factory=set)


def parse_script(text: str, variables: dict[str, str] | None = None) -> Script:
    reader = _Reader(text, dict(variables or {}))
    reader.commands(closer="", depth=0)
    return reader.script


class _Reader:
    def __init__(self, text: str, variables: dict[str, str]) -> None:
        self.text, self.at, self.variables, self.script = text, 0, variables, Script()
        self.awaited: list[tuple[str, Command]] = []
        """The here-documents that begin on the next line."""

    def commands(self, closer: str, depth: int) -> None:
        command, open_groups, open_cases, in_pattern = Command([]), 0, 0, False
        while self.at < len(self.text) and depth < _DEEPEST:
            if self.skip(r"[^\S\n]+|\\\n|#.*"):
                continue
            if closer == "`" and self.skip("`"):
                break
            if not command.words and not in_pattern and self.skip(r"(?s)\(\(.*?\)\)|\[\[\s.*?\s\]\]"):
                continue
            if command.words and self.skip(r"\(\s*\)"):
                self.script.functions.add(command.words[-1])
                command = Command([])
            elif redirection := self.skip(_REDIRECTION):
                self.skip(r"[^\S\n]+")
                target = self.word(closer, depth)
                if redirection[1] == "<<<":
                    command.input = target
                elif redirection[1].startswith("<<"):
                    self.awaited.append((target, command))
            elif operator := self.skip(_OPERATOR):
                if in_pattern:
                    in_pattern, command = operator[0] != ")", Command([])
                    continue
                if command.words[:1] == ["case"]:  # Its `in` is on the next line.
                    continue
                self.finish(command)
                command, in_pattern = Command([]), open_cases > 0 and operator[0].startswith((";;", ";&"))
                open_groups += {"(": 1, ")": -1}.get(operator[0], 0)
                if operator[0] == "\n":
                    self.here_documents()
                elif open_groups < 0 and closer == ")":
                    return
            else:
                word = self.word(closer, depth)
                if word == "esac" and not command.words:
                    open_cases, in_pattern = open_cases - 1, False
                elif command.words[:1] == ["case"] and word == "in":
                    open_cases, in_pattern, command = open_cases + 1, True, Command([])
                elif command.words == ["function"]:
                    self.script.functions.add(word)
                    self.skip(r"\s*\(\s*\)")
                    command = Command([])
                elif command.words or word not in _BEFORE_A_COMMAND:
                    command.words.append(word)
        self.finish(command)

    def finish(self, command: Command) -> None:
        words = command.words
        if words[:1] in (["export"], ["local"], ["readonly"], ["declare"]):
            words[:] = filter(_ASSIGNMENT.fullmatch, words)
        while words and (assignment := _ASSIGNMENT.fullmatch(words[0])):
            self.variables[assignment[1]] = assignment[2][:_LONGEST_VALUE]
            del words[0]
        if words and words[0] not in ("for", "select", "case"):
            words[:1] = words[0].split() or [""]  # As in FS="hadoop fs"; $FS -ls.
            self.script.commands.append(command)

    def here_documents(self) -> None:
        for end, command in self.awaited:
            body = self.skip(rf"(?ms)(.*?)(^[ \t]*{re.escape(end)}[ \t]*$|\Z)")
            command.input = _VARIABLE.sub(self.value, body[1]) if body else ""
        self.awaited.clear()

    def word(self, closer: str, depth: int) -> str:
        start, parts, is_quoted = self.at, [], False
        while self.at < len(self.text):
            if self.skip('"'):
                is_quoted = not is_quoted
            elif found := self.skip(r"(?s)\\(.?)"):
                parts.append(found[1].strip("\n"))
            elif self.skip(r"(?s)\$\(\(.*?\)\)"):
                parts.append("$?")
            elif self.skip(r"\$\(" if is_quoted else r"[$<>]\("):
                self.commands(")", depth + 1)
                parts.append("$?")
            elif closer != "`" and self.skip("`"):
                self.commands("`", depth + 1)
                parts.append("$?")
            elif found := self.skip(_VARIABLE):
                parts.append(self.value(found))
            elif (found := self.skip(r"\$\{[^}]*\}|\$#?")) or (
                found := self.skip(r'[^"\\$`]+' if is_quoted else _PLAIN)
            ):
                parts.append(found[0])
            elif not is_quoted and (found := self.skip(r"'([^']*)'?")):
                parts.append(found[1])
            elif not (parts and parts[-1].endswith("=") and self.skip(r"\((?:[^()]|\([^()]*\))*\)")):
                break
        self.at = max(self.at, start + 1) if self.text[start : start + 1] not in ("\n", closer) else self.at
        return "".join(parts)

    def value(self, variable: re.Match[str]) -> str:
        return self.variables.get(variable[1] or variable[2], variable[0])

    def skip(self, pattern: str | re.Pattern[str]) -> re.Match[str] | None:
        if found := re.compile(pattern).match(self.text, self.at):
            self.at = found.end()
        return found
