"""A scripted model on loopback, and a client run against it. It is run in a network namespace of its own:

python model.py SCRIPT REQUESTS COMMAND...

SCRIPT holds the steps, each a text or a tool's name and arguments. REQUESTS gets the body of each that took a step.
In a step, {plan} stands for the plan file that the client has named, else for plan.md in its folder of plans.
A subagent whose task is HELPER takes no step. It answers after a while.
"""

import json
import re
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from pathlib import Path

PORT = 8777
HELPERS_SECONDS = 5
IDS = count()


def anthropic(step):
    id = next(IDS)
    if isinstance(step, str):
        block, delta, stop = {"type": "text", "text": ""}, {"type": "text_delta", "text": step}, "end_turn"
    else:
        block = {"type": "tool_use", "id": f"toolu_{id}", "name": step[0], "input": {}}
        delta, stop = {"type": "input_json_delta", "partial_json": json.dumps(step[1])}, "tool_use"
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{id}", "type": "message", "role": "assistant", "model": "m", "content": [], "usage": usage}
    yield {"type": "message_start", "message": message}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage}
    yield {"type": "message_stop"}


def openai(step):
    id = next(IDS)
    if isinstance(step, str):
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": step}]}
    elif isinstance(step[1], str):
        item = {"type": "custom_tool_call", "call_id": f"call_{id}", "name": step[0], "input": step[1]}
    else:
        item = {"type": "function_call", "call_id": f"call_{id}", "name": step[0], "arguments": json.dumps(step[1])}
    yield {"type": "response.created", "response": {"id": f"response_{id}"}}
    yield {"type": "response.output_item.done", "item": item}
    yield {"type": "response.completed", "response": {"id": f"response_{id}"}}


def chat(step):
    id = next(IDS)
    delta, stop = {"role": "assistant", "content": step}, "stop"
    if not isinstance(step, str):
        function = {"name": step[0], "arguments": json.dumps(step[1])}
        call = {"index": 0, "id": f"call_{id}", "type": "function", "function": function}
        delta, stop = {"role": "assistant", "tool_calls": [call]}, "tool_calls"
    chunk = {"id": f"chat_{id}", "object": "chat.completion.chunk", "created": 1, "model": "m"}
    yield chunk | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
    yield chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": stop}]}


def google(step):
    part = {"text": step} if isinstance(step, str) else {"functionCall": {"name": step[0], "args": step[1]}}
    yield {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}


class Model(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        apis = {"/v1/messages": anthropic, "/responses": openai, "/completions": chat, ":streamGenerateContent": google}
        api = next((api for end, api in apis.items() if self.path.partition("?")[0].endswith(end)), None)
        if api is None:
            return self.send_error(404)
        step = "There is no more to say."
        if "HELPER" in json.dumps(body.get("messages", [])[:1]):
            time.sleep(HELPERS_SECONDS)
        elif body.get("tools"):  # the others ask for a title or a summary
            self.server.requests.append(body)
            step = next(self.server.steps, step)
            if named := re.findall(rf"({Path.home()}/[\w./-]+/plans/)([\w-]+\.md)?", json.dumps(body)):
                folder, name = max(named)
                step = json.loads(json.dumps(step).replace("{plan}", folder + (name or "plan.md")))
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in api(step):
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())
        return None

    def log_message(self, *arguments):
        pass


if __name__ == "__main__":
    script, requests, *command = sys.argv[1:]
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    server = ThreadingHTTPServer(("127.0.0.1", PORT), Model)
    server.steps, server.requests = iter(json.loads(Path(script).read_text())), []
    threading.Thread(target=server.serve_forever, daemon=True).start()
    try:
        sys.exit(subprocess.run(command, timeout=200).returncode)
    finally:
        Path(requests).write_text(json.dumps(server.requests))
