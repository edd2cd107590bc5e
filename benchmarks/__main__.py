"""Print speed figures as Markdown tables, each a ratio of two things that were measured in this run.

A benchmark is any module in this directory that defines `figures(rig)`, and its NAME is the module's. The first line of
its docstring heads its table. `figures` takes a `rig.Rig`, which starts kernels and JupyterLab in a scratch directory
and ends them afterwards, and yields a `figure.Figure` for each row:

    def figures(rig):
        kernel = rig.kernel("%load_ext acp_notebook")
        ours, plain = medians(20, lambda: rig.time(kernel, "%acp agents"), lambda: rig.time(kernel, "pass"))
        yield Figure("Listing agents", ours, plain, "a plain cell", at_most=10)
"""

import argparse
import compileall
import importlib
import os
import platform
import re
import sys
from importlib.metadata import version
from pathlib import Path

HERE = Path(__file__).parent
PAGE = HERE.parent / "docs" / "performance.md"
sys.path.insert(0, str(HERE.parent / "tests"))


def machine():
    libraries = ", ".join(f"{name} {version(name)}" for name in ("ipykernel", "jupyterlab", "agent-client-protocol"))
    system = f"{os.cpu_count()} cores, {platform.system()} {platform.machine()}"
    return f"Measured on {system}, Python {platform.python_version()}, {libraries}."


def run(name):
    """Print a benchmark's table, a row at a time, and return it."""
    from .figure import HEADER
    from .rig import Rig

    module = importlib.import_module(f".{name}", __package__)
    lines = [
        f"### {module.__doc__.splitlines()[0].rstrip('.')}\n\n`python -m benchmarks {name}`. {machine()}\n",
        HEADER,
    ]
    print(*lines, sep="\n", flush=True)
    with Rig() as rig:
        for figure in module.figures(rig):
            lines.append(figure.row())
            print(lines[-1], flush=True)
    print()
    return "\n".join(lines)


def write(name, table):
    """Replace the benchmark's table in the page, or add it after the last one."""
    page, start, end = PAGE.read_text("utf-8"), f"<!-- {name} -->", "<!-- end -->"
    old = re.search(f"{start}.*?{end}", page, re.DOTALL)
    before, after = (page[: old.start()], page[old.end() :]) if old else page.rsplit(end, 1)
    PAGE.write_text(before + ("" if old else f"{end}\n\n") + f"{start}\n{table}\n{end}{after}", "utf-8")


def main():
    names = sorted(path.stem for path in HERE.glob("*.py") if "\ndef figures(" in path.read_text("utf-8"))
    parser = argparse.ArgumentParser(
        "python -m benchmarks", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(names)}; by default all")
    parser.add_argument("--write", action="store_true", help="also put the tables in docs/performance.md")
    arguments = parser.parse_args()
    for name in set(arguments.names) - set(names):
        parser.error(f"there is no benchmark {name!r}. Choose from: {', '.join(names)}.")
    # An installed package has its bytecode, as the SDK does. A checkout may not.
    compileall.compile_dir(HERE.parent / "acp_notebook", quiet=1)
    for name in arguments.names or names:
        table = run(name)
        if arguments.write:
            write(name, table)


if __name__ == "__main__":
    main()
