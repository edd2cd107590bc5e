// What the benchmark measures inside JupyterLab's page. Times are in seconds, on the system's clock.
() => {
  const now = () => (performance.timeOrigin + performance.now()) / 1000;
  const panel = () => jupyterapp.shell.currentWidget;
  const lastText = (cell) => [...cell.outputArea.node.querySelectorAll(".acp-md")].at(-1)?.textContent.slice(-40) ?? "";

  // Gives what `look` saw at the start of the next frame, and when that frame had been drawn.
  const nextFrame = (look) =>
    new Promise((resolve) =>
      requestAnimationFrame(() => {
        const seen = look();
        scheduler.postTask(() => resolve([seen, now()]), { priority: "user-blocking" });
      }),
    );

  async function painted(look) {
    for (const deadline = now() + 40; now() < deadline; ) {
      const [seen, time] = await nextFrame(look);
      if (seen) return time;
    }
    throw new Error(`The page never showed ${look}`);
  }

  function fill(sources) {
    const { content } = panel();
    const cells = content.model.sharedModel;
    cells.insertCells(0, sources.map((source) => ({ cell_type: "code", source, metadata: { trusted: true } })));
    cells.deleteCellRange(sources.length, cells.cells.length);
    content.activeCellIndex = 0;
  }

  // Marks the tasks in which JupyterLab sanitises a cell's outputs to look for headings.
  const { prototype } = panel().content.widgets[0].constructor;
  const { getHeadings } = prototype;
  prototype.getHeadings = function () {
    performance.mark("contents");
    return getHeadings.call(this);
  };

  window.bench = {
    fill,

    async untilLastWord(word) {
      const start = now();
      const ran = jupyterapp.commands.execute("notebook:run-all-cells");
      const end = await painted(() => panel().content.widgets.every((cell) => lastText(cell).endsWith(`${word}\n`)));
      await ran;
      await painted(() => !document.querySelector(".acp-live"));
      return end - start;
    },

    // When each of the words `w0`, `w1`, ... was painted.
    async paintTimes(count) {
      const ran = jupyterapp.commands.execute("notebook:run-all-cells");
      const times = [];
      while (times.length < count) {
        const [text, time] = await nextFrame(() => lastText(panel().content.widgets[0]));
        const last = Number([...text.matchAll(/w(\d+)\./g)].at(-1)?.[1] ?? -1);
        while (times.length <= last) times.push(time);
      }
      await ran;
      return times;
    },

    async reopen(path) {
      const start = now();
      const opened = await jupyterapp.commands.execute("docmanager:open", { path, kernelPreference: { shouldStart: false } });
      const end = await painted(() => opened.node.querySelector(".acp-md"));
      opened.dispose();
      return end - start;
    },
  };
};
