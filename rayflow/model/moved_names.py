"""Where the names in stored pickles are now.

A pickle names a class or a function by its module, and stored runs outlive any layout of the code. So
whatever a pickle can name gets a line here when it moves, and no forwarding module is left behind.
"""

MOVED: dict[str, str] = {
    "rayflow.authoring.outside": "rayflow.authoring.external_steps",
    "rayflow.authoring.parcels": "rayflow.authoring.serialization",
    "rayflow.authoring.schedules:Dataset": "rayflow.authoring.datasets:Dataset",
    "rayflow.authoring.schedules:Instances": "rayflow.authoring.datasets:Instances",
    "rayflow.model.cron_syntax": "rayflow.model.cron",
}
"""From old to new: `"rayflow.a.b:Name": "rayflow.c.d:Name"`, or `"rayflow.a.b": "rayflow.c.d"` for all that
a module holds. A name's line comes before its module's. What moves again gets a second line.

An old name is never used for something else. A class keeps its own name, which subtasks' keys and calls'
fingerprints hash. They do not hash its module.
"""


def current_name(module: str, name: str = "") -> tuple[str, str]:
    """The module and the name that a stored pair stands for. With no name, it is the module itself."""
    for _ in range(len(MOVED) + 1):
        outer, dot, inner = name.partition(".")  # A method moves with its class.
        if moved := MOVED.get(f"{module}:{outer}"):
            module, _colon, outer = moved.partition(":")
            name = outer + dot + inner
        elif module in MOVED:
            module = MOVED[module]
        else:
            return module, name
    raise ValueError(f"the table of moved names has a circle through {module}:{name}")
