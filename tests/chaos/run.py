"""One chaos run, from starting its hosts to its report."""

import time
import traceback
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial

from tests.chaos import audit, plan, report
from tests.chaos.damage import Damage
from tests.chaos.faults import NoTargetError, Strike
from tests.chaos.load import Load
from tests.chaos.outcome import Outcome, Settling, StuckError
from tests.chaos.world import World
from tests.support import postgres
from tests.support.hosts import private_network

STUCK_SECONDS = 150
"""With no fault under way. It is less than the keepalives of TCP and of Ray, which would hide a hang."""


def run(faults, seed, *, kinds=tuple(plan.WEIGHTS), sqlite=False, minutes=1e6, keep=None):
    """Returns its figures, and the breaches. A seed fixes the faults and their order, but not their timing.

    The evidence goes to the folder `keep`, or after a breach to a temporary one.
    """
    kinds = [kind for kind in kinds if not (sqlite and kind in plan.NEED_POSTGRES)]
    with private_network() as network, ExitStack() as stack:
        chaos = _Chaos(network, None if sqlite else stack.enter_context(postgres.started()))
        stack.callback(chaos.load.close)
        with chaos.reporting():
            chaos.start()
            chaos.strike(plan.Plan(faults, seed, kinds), 60 * minutes)
        outcome = chaos.finish()
        if keep or chaos.breaches:
            chaos.say(f"the evidence is in {report.keep_evidence(network, chaos.world, outcome, keep)}")
    return report.figures(outcome, chaos.struck, chaos.seconds, chaos.seconds_of_faults), chaos.breaches


class _Chaos:
    def __init__(self, network, server):
        self._began, self._timeline = time.monotonic(), network.logs / "timeline.log"
        self.world = World(network, server)
        self.damage = Damage(self.world.storage)
        self.load = Load(self.world.clients, network.shared, self.damage)
        self.struck, self.breaches, self.seconds_of_faults = Counter(), [], 0

    @property
    def seconds(self):
        return time.monotonic() - self._began

    def say(self, text):
        line = f"{time.strftime('%H:%M:%S')}.{int(time.time() % 1 * 10)} {text}"
        print(line, flush=True)
        with self._timeline.open("a") as file:
            print(line, file=file)

    @contextmanager
    def reporting(self):
        """Whatever goes wrong, the figures and the evidence are still to be had."""
        try:
            yield
        except KeyboardInterrupt:
            self.breaches.append("it was interrupted")
        except Exception as error:
            self.say(traceback.format_exc())
            self.breaches.append(f"{error} (the last failed request: {self.load.gateways.last_failure})")

    def _wait(self, what, unfinished, seconds=STUCK_SECONDS):
        """The time starts again whenever fewer things are unfinished than ever before."""
        fewest, deadline = None, None
        while left := unfinished():
            if fewest is None or len(left) < fewest:
                fewest, deadline = len(left), time.monotonic() + seconds
            if time.monotonic() > deadline:
                raise StuckError(f"stuck: waited {seconds} s for {what}: {left[:5]}")
            self.load.check()
            self.world.mend()
            time.sleep(0.25)

    def _alongside(self, what, *works):
        """Mends the world while they run, each on a thread."""
        with ThreadPoolExecutor(len(works)) as threads:
            going = [threads.submit(work) for work in works]
            self._wait(what, lambda: [each for each in going if not each.done()], seconds=300)
        for each in going:
            each.result()

    def start(self):
        self._alongside("the start", self.load.deploy)
        self._wait("work to begin", self.load.watch())

    def strike(self, faults, seconds):
        began = time.monotonic()
        for together in faults:
            if self.seconds > seconds or self.load.lines("too-many") or self.load.lines("overlaps"):
                break
            try:
                with self.load.holding():
                    self._alongside(
                        "the faults", *(partial(self._strike_one, each, faults) for each in together)
                    )
                healed = time.monotonic()
                # Or the next round's crashes would release whatever this one has left stuck.
                self._wait("work to go on", self.load.watch())
            finally:
                self.seconds_of_faults = time.monotonic() - began
            self.say(f"all work goes on, {time.monotonic() - healed:.1f} s after the last fault ended")

    def _strike_one(self, fault, faults):
        def say(text):
            self.say(f"fault {fault.number}, {fault.kind}: {text}")

        time.sleep(fault.start)
        try:
            Strike(fault, self.world, self.damage, say)()
        except NoTargetError:
            say("found nothing to strike, and will come again")
            faults.put_back(fault)
        else:
            self.struck[fault.kind] += 1

    def finish(self):
        settling, outcome = Settling(self.world, self.load, self._wait), Outcome()
        if not self.breaches:
            with self.reporting():
                settling.settle()
        is_settled = not self.breaches
        with self.reporting():
            outcome = settling.outcome(self.damage.keys)
            self.breaches += audit.breaches(outcome, audit.CHECKS if is_settled else audit.AT_ANY_TIME)
        return outcome
