/** Puts "Insert as cell" and "Fix with agent" on outputs. They exist only in the page, so nothing of them is saved. */

import type { ICellModel } from "@jupyterlab/cells";
import type { NotebookPanel } from "@jupyterlab/notebook";

import { failureOf, fixCell, insertCode, reporting } from "./actions";
import { button } from "./dom";
import type { Page } from "./page";

const SETTLE_MS = 100;
// The live view patches its own elements by position, so its blocks get their buttons when the turn ends.
const CODE_BLOCKS = ".jp-OutputArea .acp:not(.acp-live) .acp-message .acp-block";
const ERRORS = '.jp-OutputArea-output:is([data-mime-type$="jupyter.stderr"], [data-mime-type$="jupyter.error"])';

export function addButtons(page: Page, panel: NotebookPanel): void {
  const root = panel.content.node;
  let timer: number | undefined;

  function cellOf(node: Element): ICellModel | undefined {
    const cellNode = node.closest(".jp-Cell");
    return panel.content.widgets.find((cell) => cell.node === cellNode)?.model;
  }

  /** Afterwards exactly the `hosts` have such a button. */
  function place(kind: string, label: string, hosts: Element[], act: (cell: ICellModel, host: Element) => unknown) {
    const bare = new Set(hosts);
    for (const old of Array.from(root.getElementsByClassName(kind))) {
      if (!old.parentElement || !bare.delete(old.parentElement)) old.remove();
    }
    for (const host of bare) {
      const onClick = () => {
        const cell = cellOf(host);
        if (cell) void reporting(() => act(cell, host));
      };
      host.append(button(`acp-lab-button ${kind}`, label, onClick));
    }
  }

  function failedOutputs(): Element[] {
    // A warning is drawn like an error, which is the last of a cell's outputs to be drawn so.
    const last = new Map(Array.from(root.querySelectorAll(ERRORS), (node) => [cellOf(node), node.parentElement]));
    return [...last].flatMap(([cell, output]) => (cell && output && failureOf(cell) ? [output] : []));
  }

  function update(): void {
    timer = undefined;
    if (panel.isDisposed) return;
    const { showInsertButtons, showFixButtons } = page.workbench.settings;
    const blocks = showInsertButtons ? Array.from(root.querySelectorAll(CODE_BLOCKS)) : [];
    place("acp-lab-insert", "Insert as cell", blocks, (cell, block) => {
      insertCode(page, panel, cell, block.querySelector("code") ?? block);
    });
    const failures = showFixButtons && page.link.state !== "absent" ? failedOutputs() : [];
    place("acp-lab-fix", "Fix with agent", failures, (cell) => fixCell(page, panel, cell));
  }

  function schedule(): void {
    timer ??= window.setTimeout(update, SETTLE_MS);
  }

  const observer = new MutationObserver(schedule);
  // Only once it shows, so that opening a long notebook does not pay for a record of each element.
  void panel.revealed.then(() => {
    observer.observe(root, { childList: true, subtree: true });
    schedule();
  });
  page.changed.connect(schedule);
  panel.disposed.connect(() => {
    observer.disconnect();
    page.changed.disconnect(schedule);
  });
}
