"""Awkward shapes, each against a tenth of its size."""

from .content import LAST_WORD, LONG_TURN, SHAPES, long_turn, ordinary_turn
from .figure import Figure, medians, timed
from .rig import LOAD, START, settle

SESSIONS = 8
TENTH = "a tenth"


def together(rig, kernel, count):
    prompts = [f"%%acp --background --session s{n}\nplay {rig.turn(long_turn, LONG_TURN // 4)}" for n in range(count)]

    def stream():
        cells = [kernel.send(prompt, stdin=True) for prompt in prompts]
        for cell in cells:
            cell.view().send({"type": "hello"})
        for cell in cells:
            cell.wait_for(LAST_WORD)

    return timed(stream)


def submitted(rig, kernel, count):
    prompts = {f"s{n}": f"play {rig.turn(long_turn, LONG_TURN)}" for n in range(count)}
    code = f"for f in [acp_notebook.current(name).submit(text) for name, text in {prompts}.items()]: f.result()"
    return rig.time(kernel, code)


def resuming(rig, kernel, turns):
    name = f"turns{turns}"
    prompts = [f"play {rig.turn(ordinary_turn, 1_500)}" for _ in range(turns)]
    rig.run(kernel, f"{START} --name {name}\nfor prompt in {prompts}: acp_notebook.current().prompt(prompt)")

    def resume():
        rig.run(kernel, f"%acp stop {name}")
        return rig.time(kernel, f"%acp resume {name}")

    return resume


def figures(rig):
    kernel, api = rig.kernel(LOAD, START, "import acp_notebook", "%%acp\nHello"), rig.client("api")
    settle()
    interfaces = {"magic": lambda prompt: rig.time(kernel, f"%%acp\n{prompt}"), "Python API": api.time}
    for name, (make, size) in SHAPES.items():
        for interface, time in interfaces.items():
            measures = [lambda n=n, make=make, time=time: time(f"play {rig.turn(make, n)}") for n in (size, size // 10)]
            yield Figure(f"{name}: {interface}", *medians(3, *measures), TENTH, at_most=12)

    for number in range(SESSIONS):
        rig.run(kernel, f"{START} --name s{number}")
    settle()
    for interface, run in {"magic": together, "Python API": submitted}.items():
        times = medians(3, *(lambda count=count, run=run: run(rig, kernel, count) for count in (SESSIONS, 1)))
        yield Figure(f"{SESSIONS} sessions at once: {interface}", *times, "one", at_most=1.2 * SESSIONS)
    times = medians(3, resuming(rig, kernel, 200), resuming(rig, kernel, 20))
    yield Figure("Resuming 200 turns", *times, TENTH, at_most=12)
