"""What every request must keep to, whichever route it is for."""

from fastapi import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rayflow.gateway.errors import error_response

MAX_BODY = 2**20
UPLOADS = "/api/v1/uploads"
"""It reads its body only for an admin, and has a limit of its own."""


class Limits:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"] == UPLOADS:
            return await self._app(scope, receive, send)
        if "\0" in scope["path"] or b"%00" in scope["query_string"]:
            return await error_response(400, "the URL holds a NUL character")(scope, receive, send)
        size = 0

        async def counted() -> Message:
            nonlocal size
            message = await receive()
            if (size := size + len(message.get("body", b""))) > MAX_BODY:
                raise HTTPException(413, f"the body is over the limit of {MAX_BODY // 2**20} MB")
            return message

        return await self._app(scope, counted, send)
