"""`%acp tape`."""

from ..api.operations import on_loop, run_blocking
from ..model.errors import UsageError
from ..model.text import brief
from ..render import Bundle, notes
from ..runtime.engine import Engine
from .reports import count


def report(engine: Engine, action: str | None, yes: bool) -> Bundle:
    if yes and not action:
        raise UsageError("--yes belongs to `%acp tape prune`.")

    async def on_the_tapes_thread() -> Bundle:
        return _report(engine, prune=action == "prune", yes=yes)

    return run_blocking(on_loop(engine, on_the_tapes_thread))


def _report(engine: Engine, *, prune: bool, yes: bool) -> Bundle:
    from ..tape.records import START
    from ..tape.responder import TapeResponder

    if not isinstance(responder := engine.responder, TapeResponder):
        raise UsageError("This session has no tape. Start it with --tape FILE.")
    tape, used, session = responder.tape, responder.run.used, engine.options.name
    tape.refresh()
    unused = {entry.id: entry for entry in tape.recordings if entry.key.session == session and entry.id not in used}
    if prune and not unused:
        return notes.line(f"This run has used every recording of {session}.")
    if not tape.recordings:
        return notes.line(f"{tape.path.name} has no turns yet.")
    if yes:
        if engine.queue.running:
            raise UsageError("A turn is still running. Wait for it, or cancel it, and then prune.")
        tape.drop(unused)
        return notes.line(f"Dropped {count(len(unused), 'recording')} from {tape.path.name}.")
    numbers = {entry.id: number for number, entry in enumerate(tape.recordings, 1)}
    rows = [
        (
            numbers[entry.id],
            brief(entry.key.session),
            "map" if entry.parent is None else numbers.get(entry.parent, START if entry.parent == START else "?"),
            brief(entry.key.prompt),
            "used" if entry.id in used else "unused" * (entry.id in unused),
        )
        for entry in (unused.values() if prune else tape.recordings)
    ]
    table = notes.table(("Turn", "Session", "After", "Prompt", "In this session's run"), rows)
    if not prune:
        return table
    advice = notes.line(
        f"`%acp tape prune --yes` drops {count(len(unused), 'recording')}. "
        "Run the whole notebook first: a cell that has not run has used nothing."
    )
    return {kind: f"{part}\n{advice[kind]}" for kind, part in table.items()}
