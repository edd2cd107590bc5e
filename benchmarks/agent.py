"""An ACP agent that costs next to nothing, so that a figure measures the client.

A prompt is `VERB FILE`, where the file holds the turn's messages, already encoded.

play   writes them.
drip   writes them in even parts, over four seconds.
pace   writes one every 10 ms.
hold   writes them, and ends the turn at the client's next message.

`pace` and `hold` leave the times of those writes, or of that message, in FILE.times. Any other prompt is an empty turn.
"""

import json
import sys
import time
from pathlib import Path

SESSION = "6f1c2a9e-0b7d-4c55-9a41-3e8d7f20b6c4"
PACE_SECONDS = 0.01
DRIPS = 400
RESULTS = {"initialize": {"protocolVersion": 1, "agentCapabilities": {}}, "session/new": {"sessionId": SESSION}}


def encode(**message):
    return json.dumps({"jsonrpc": "2.0", **message}, separators=(",", ":")).encode() + b"\n"


def write(data):
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()


def respond(prompt):
    verb, _, name = prompt.strip().partition(" ")
    times, reason = [], "end_turn"
    if verb == "pace":
        for line in Path(name).read_bytes().splitlines(keepends=True):
            time.sleep(PACE_SECONDS if times else 1)
            times.append(time.time())
            write(line)
        time.sleep(0.2)
    elif verb == "drip":
        lines = Path(name).read_bytes().splitlines(keepends=True)
        for part in range(DRIPS):
            write(b"".join(lines[len(lines) * part // DRIPS : len(lines) * (part + 1) // DRIPS]))
            time.sleep(PACE_SECONDS)
    elif verb in ("play", "hold"):
        write(Path(name).read_bytes())
    if verb == "hold":
        reason = "cancelled" if b"session/cancel" in sys.stdin.buffer.readline() else reason
        times.append(time.time())
    if times:
        Path(f"{name}.times").write_text(json.dumps(times))
    return {"stopReason": reason}


def main():
    for line in sys.stdin.buffer:
        message = json.loads(line)
        if message.get("method") == "session/prompt":
            write(encode(id=message["id"], result=respond(message["params"]["prompt"][-1]["text"])))
        elif "method" in message and "id" in message:
            write(encode(id=message["id"], result=RESULTS.get(message["method"], {})))


if __name__ == "__main__":
    main()
