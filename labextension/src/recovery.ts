/** Shows the turns that a page began before it was reloaded or closed. Jupyter sent their outputs to that page. */

import type { IOutput } from "@jupyterlab/nbformat";

import { type Cells, isCode } from "./cells";
import type { Restore } from "./protocol";

export const WIDGET_VIEW = "application/vnd.jupyter.widget-view+json";

export class Recovery {
  /** For each cell, the run that it shows, and the outputs of that run's turns. */
  private readonly shown = new Map<string, { run: string; turns: Map<string, IOutput[]> }>();

  constructor(private readonly cells: Cells) {}

  show(id: string, turn: string, { run, source, count, outputs }: Restore): void {
    let shown = this.shown.get(id);
    if (shown?.run !== run) {
      this.shown.set(id, (shown = { run, turns: new Map() }));
      this.restorePrompt(id, source, count);
    }
    shown.turns.set(turn, outputs);
    const cell = this.cells.all.find((cell) => cell.id === id);
    if (!cell || !isCode(cell)) return;
    // Saved outputs go first, so that only the kernel's own come to be trusted.
    cell.outputs.clear();
    cell.trusted = true;
    for (const output of [...shown.turns.values()].flat()) cell.outputs.add(output);
    cell.executionCount = count;
  }

  /** The file may be older than the run. If it was saved during the run, its text is the newer one. */
  private restorePrompt(id: string, source: string, count: number): void {
    const cell = this.cells.all.find((cell) => cell.id === id);
    if (!cell) this.cells.insert(this.cells.all.length, source, "code", id);
    else if (isCode(cell) && cell.sharedModel.getSource() !== source) {
      const savedSince = cell.executionCount === count || JSON.stringify(cell.outputs.toJSON()).includes(WIDGET_VIEW);
      if (!savedSince) cell.sharedModel.setSource(source);
    }
  }
}
