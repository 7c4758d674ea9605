"""A chat room on loopback, and the notification block that posts to it."""

from contextlib import contextmanager
from types import SimpleNamespace

from fastapi import FastAPI, Response
from prefect.blocks.notifications import MattermostWebhook

from tests.support.dashboard import serving


@contextmanager
def chat_room(monkeypatch):
    room, app = SimpleNamespace(messages=[], is_down=False), FastAPI()

    @app.post("/hooks/room")
    def post(message: dict):
        if room.is_down:
            return Response(status_code=500)
        room.messages.append(message["text"].removeprefix("oddflow").strip())
        return Response()

    with serving(app) as address:
        port = int(address.rpartition(":")[2])
        MattermostWebhook(hostname="127.0.0.1", port=port, token="room").save("room", overwrite=True)
        monkeypatch.setenv("ODDFLOW_ALERT_BLOCK", "mattermost-webhook/room")
        yield room
