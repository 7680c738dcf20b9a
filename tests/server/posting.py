"""A client that speaks to the application without a socket."""

import asyncio


def post_directly(app, *messages):
    """The status for a client that sends these messages and then nothing. A message may be awaitable."""
    sent, waiting = [], list(messages)
    scope = {"type": "http", "method": "POST", "path": "/predict", "query_string": b""}

    async def receive():
        message = waiting.pop(0) if waiting else asyncio.Future()
        return message if isinstance(message, dict) else await message

    async def send(message):
        sent.append(message)

    async def post():
        await app({**scope, "headers": [(b"content-type", b"application/json")]}, receive, send)
        return sent[0]["status"]

    return post()
