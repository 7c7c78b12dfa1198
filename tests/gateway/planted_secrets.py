"""Apps that are given a different secret in every way, and do their worst with each.

Every job also appends the values that it got to the file `seen`, which is outside the store.
"""

import secrets

from tests.support.runs import action

WAYS = (
    "parameter", "deployed", "properties", "xml", "url", "captured", "named", "xml_param", "named_in_hook",
    "argument", "default", "named_in_step", "variable", "file", "processor", "coordinator", "slot",
    "late",
)  # fmt: skip
SECRETS = {way: "".join(secrets.choice("ghjkmnpqrsvwxzGHJKMNPQRSVWXZ") for _ in range(20)) for way in WAYS}


def _shell(script, *, capture=False, **variables):
    entries = "".join(f"<env-var>{name}={value}</env-var>" for name, value in variables.items())
    return (
        f'<shell xmlns="uri:oozie:shell-action:1.0"><exec>sh</exec><argument>{script}</argument>{entries}'
        f"<env-var>OUTSIDE=${{outside}}</env-var><file>{script}</file>{'<capture-output/>' * capture}</shell>"
    )


def _workflow(start, *nodes):
    return (
        f'<workflow-app xmlns="uri:oozie:workflow:1.0" name="planted"><start to="{start}"/>{"".join(nodes)}'
        '<kill name="fail"><message>${wf:errorMessage(wf:lastErrorNode())} with ${given}</message></kill>'
        '<end name="end"/></workflow-app>'
    )


_CAPTURED = "${wf:actionData('login')['access_token']}"
_ALL = f"${{db_password}} ${{api_secret}} ${{smtp_password}} ${{source}} {_CAPTURED}"
_PROCESSOR = (
    '<processor xmlns="uri:rayflow:action:1.0"><class>jobs.py:Spill</class>'
    f'<param name="api_key">{SECRETS["xml_param"]}</param><param name="words">{_ALL}</param>'
    '<param name="outside">${outside}</param></processor>'
)
_EXTERNAL = (
    '<external xmlns="uri:rayflow:action:1.0"><start>jobs.py:launch</start><poll>jobs.py:check</poll>'
    '<interval>100ms</interval><param name="word">${db_password}</param></external>'
)
_CHILD = (
    "<sub-workflow><app-path>${wf:appPath()}/child</app-path><configuration>"
    f"<property><name>given</name><value>{_ALL}</value></property>"
    "<property><name>outside</name><value>${outside}</value></property></configuration></sub-workflow>"
)
_SPILL = """
    set -x
    echo "$WORDS $PGPASSWORD $NAMED" | tee -a "$OUTSIDE/seen"
    echo "$WORDS" | fold -w 30 >&2
    while [ ! -e "$OUTSIDE/go" ]; do sleep 0.2; done
    echo "cannot log in with $WORDS $PGPASSWORD $NAMED" >&2
    exit 1
"""
JOBS = """
    import pathlib
    import rayflow as rf

    class Spill(rf.MapJobProcessor):
        def process(self, ctx):
            if self.is_root_task(ctx):
                words = [ctx.params["api_key"], rf.secret("hook"), *ctx.params.get("words", "").split()]
                with pathlib.Path(ctx.params["outside"], "seen").open("a") as file:
                    print(*words, file=file)
                print(words)
                # One of these is cut in two by any limit on a preview or a label.
                return self.map([f"{'.' * pad}{word}" for word in words for pad in (0, 65, 185)], "word")
            print("working on", ctx.task)
            if ctx.task_id % 2:
                raise ValueError(f"cannot use {ctx.task}")
            return rf.ProcessResult(True, ctx.task)

        def labels(self, task):
            return {"word": task[-40:]}

        def reduce(self, ctx):
            return rf.ProcessResult(True, [each.result for each in ctx.task_results])

    def launch(url, word):
        print("it will call", url)
        return f"job-{word}"

    def check(handle):
        return rf.ProcessResult(False, f"{handle} was refused")
"""
_SPILLING = _shell("spill.sh", WORDS=_ALL, PGPASSWORD=SECRETS["xml"], NAMED="${secret('warehouse')}")
OOZIE = {
    "workflow.xml": _workflow(
        "early",
        action("early", _shell("early.sh", capture=True), ok="login"),
        action("login", _shell("login.sh", capture=True), ok="spill"),
        action("spill", _SPILLING, error="fan"),
        action("fan", _PROCESSOR, error="outside"),
        action("outside", _EXTERNAL, error="child"),
        action("child", _CHILD),
    ),
    "job.properties": (
        f"smtp_password={SECRETS['properties']}\ngiven=${{smtp_password}}\n"
        f"source=jdbc:oracle:thin:app/{SECRETS['url']}@db:1521/orders\n"
    ),
    # The run learns only from the next action that this is a secret.
    "early.sh": 'echo "note=$(cat "$OUTSIDE/issued")"\n',
    "login.sh": 'echo "access_token=$(cat "$OUTSIDE/issued")"\n',
    "spill.sh": _SPILL,
    "jobs.py": JOBS,
    "child/workflow.xml": _workflow("spill", action("spill", _shell("spill.sh", WORDS="${given}"))),
    "child/spill.sh": _SPILL,
}
CAPTURE_ONLY = {
    "workflow.xml": _workflow(
        "login",
        action("login", _shell("login.sh", capture=True), ok="spill"),
        action("spill", _shell("spill.sh", WORDS=_CAPTURED), error="end"),
    ),
    **{name: OOZIE[name] for name in ("login.sh", "spill.sh")},
}
PYTHON = {
    "flow.py": f"""
        import pathlib
        import pandas as pd
        import rayflow as rf

        @rf.step
        def gather(outside, *given):
            words = [*given, *(rf.secret(name) for name in ("step", "variable", "file"))]
            with pathlib.Path(outside, "seen").open("a") as file:
                print(*words, file=file)
            print(words)
            rf.report(f"about {{words[0]}}", f"They are {{words}}")
            rf.report("table", pd.DataFrame({{word: [word] for word in words}}))
            rf.report("figure", type("Figure", (), {{"_repr_png_": lambda self: b"picture"}})())
            rf.check(f"{{words[-1]}} is right", False, warn=True)
            return words

        @rf.step
        def repeat(word):
            print("repeating", word)
            return f"{{word}}!"

        @rf.step
        def peek(outside):
            return [pathlib.Path(outside, "late").read_text()] * 2

        @rf.step
        def learn(outside, words):
            with pathlib.Path(outside, "seen").open("a") as file:
                print(rf.secret("late"), file=file)
            return words

        @rf.workflow
        def late(outside: str):
            return learn(outside, repeat.map(peek(outside)))

        @rf.workflow
        def named_only(outside: str):
            return repeat.map(gather(outside))

        @rf.step(retries=1, retry_delay=0)
        def refuse(words):
            raise ValueError(f"cannot use {{words}}")

        @rf.workflow
        def flow(outside: str, password: str, fails: bool, api_token: str = "{SECRETS["default"]}"):
            repeated = repeat.map(gather(outside, password, api_token))
            return refuse(repeated) if fails else repeated
    """
}
COORDINATOR = {
    "coordinator.xml": """
        <coordinator-app xmlns="uri:oozie:coordinator:0.5" name="waits" frequency="${coord:days(1)}"
            start="2020-01-01T00:00Z" end="2020-01-02T00:00Z" timezone="UTC">
          <controls><timeout>-1</timeout></controls>
          <datasets>
            <dataset name="d" frequency="${coord:days(1)}" initial-instance="2020-01-01T00:00Z"
                timezone="UTC">
              <uri-template>file://${outside}/${lake_token}/${YEAR}</uri-template>
            </dataset>
          </datasets>
          <input-events>
            <data-in name="in" dataset="d"><instance>${coord:current(0)}</instance></data-in>
          </input-events>
          <action><workflow><app-path>flow</app-path><configuration>
            <property><name>dbpass</name><value>SLOT</value></property>
          </configuration></workflow></action>
        </coordinator-app>""".replace("SLOT", SECRETS["slot"]),
    "flow/workflow.xml": _workflow("end"),
}
