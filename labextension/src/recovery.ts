/** Shows the turns that a page began before it was reloaded or closed. Jupyter sent their outputs to that page. */

import type { ICodeCellModel } from "@jupyterlab/cells";

import { type Cells, isCode } from "./cells";
import type { Restore } from "./protocol";

export const WIDGET_VIEW = "application/vnd.jupyter.widget-view+json";

export class Recovery {
  private readonly runs = new Set<string>();
  /** The position of each turn's first output, which holds its live view until it ends. */
  private readonly slots = new Map<string, number>();

  constructor(private readonly cells: Cells) {}

  show(id: string, turn: string, restore: Restore): void {
    const isNew = !this.runs.has(restore.run);
    this.runs.add(restore.run);
    if (isNew && this.cells.indexOf(id) < 0) this.cells.insert(this.cells.all.length, restore.source, "code", id);
    const cell = this.cells.all.find((cell) => cell.id === id);
    if (!cell || !isCode(cell)) return;
    if (isNew) takeOver(cell, restore);
    // The user has run the cell again since.
    if (cell.executionCount !== null && cell.executionCount !== restore.count) return;
    const slot = this.slots.get(turn) ?? cell.outputs.length;
    this.slots.set(turn, slot);
    restore.outputs.forEach((output, index) => {
      if (index === 0 && slot < cell.outputs.length) cell.outputs.set(slot, output);
      else cell.outputs.add(output);
    });
  }
}

function takeOver(cell: ICodeCellModel, { source, count }: Restore): void {
  // The file may be older than the run. If it was saved during the run, its text is the newer one.
  const savedSince = JSON.stringify(cell.outputs.toJSON()).includes(WIDGET_VIEW);
  if (!savedSince && cell.sharedModel.getSource() !== source) cell.sharedModel.setSource(source);
  // Saved outputs go first, so that only the kernel's own come to be trusted.
  cell.outputs.clear();
  cell.trusted = true;
  cell.executionCount = count;
}
