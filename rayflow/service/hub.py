"""All that a gateway runs beside its HTTP server."""

from rayflow.service import tokens
from rayflow.service.local import Service
from rayflow.service.schedules import Timekeeper
from rayflow.service.tokens import Principal
from rayflow.settings import Settings


class Hub:
    def __init__(self, settings: Settings) -> None:
        # Without the token, since the settings are sent on to the runner.
        self.settings = settings.model_copy(update={"token": None})
        self.service = Service(self.settings, serves_queue=True)
        self.store = self.service.store
        tokens.ensure_first(self.store.database, settings)
        self.timekeeper = Timekeeper(self.store, self.settings, on_runs=self.nudge)

    def start(self) -> None:
        self.nudge()
        self.timekeeper.start()

    def stop(self) -> None:
        self.timekeeper.stop()
        self.service.close()

    def nudge(self) -> None:
        """Tells the runner that the store has news for it."""
        self.service.resources.keeper.nudge()

    def principal_of(self, token: str) -> Principal | None:
        """None for a token that is unknown or revoked."""
        with self.store.database.read() as connection:
            return tokens.check(connection, token)
