/** Finding, adding and changing the cells of a notebook's model, which all its views share. */

import type { ICellModel, ICodeCellModel } from "@jupyterlab/cells";
import type { INotebookModel } from "@jupyterlab/notebook";

export type CellType = "code" | "markdown";

export function isCode(cell: ICellModel): cell is ICodeCellModel {
  return cell.type === "code";
}

export class Cells {
  /** The ids of the cells that were added for each purpose, such as one run of a prompt. */
  private readonly added = new Map<string, string[]>();

  constructor(readonly model: INotebookModel) {}

  get all(): ICellModel[] {
    return [...this.model.cells];
  }

  indexOf(id: string): number {
    return this.model.sharedModel.cells.findIndex((cell) => cell.getId() === id);
  }

  get(id: string): ICellModel {
    const index = this.indexOf(id);
    if (index < 0) throw new Error(`No cell has the id ${JSON.stringify(id)}. read_cells gives the ids.`);
    return this.model.cells.get(index);
  }

  insert(index: number, source: string, type: CellType = "code", id?: string): ICellModel {
    if (this.model.readOnly) throw new Error("The notebook is read-only.");
    // As in JupyterLab's own insertion: a cell with no outputs has nothing to distrust.
    const metadata = type === "code" ? { trusted: true } : {};
    this.model.sharedModel.insertCell(index, { cell_type: type, source, metadata, id });
    return this.model.cells.get(index);
  }

  /** Below `anchor` and below all that was added there for this purpose. With none of them left, at the end. */
  insertInOrder(purpose: string, anchor: string, source: string, type: CellType): ICellModel {
    const key = `${purpose} ${anchor}`;
    const earlier = this.added.get(key) ?? [anchor];
    const ids = this.model.sharedModel.cells.map((cell) => cell.getId());
    const last = earlier.filter((id) => ids.includes(id)).pop();
    const cell = this.insert(last ? ids.indexOf(last) + 1 : ids.length, source, type);
    this.added.set(key, [...earlier, cell.id]);
    return cell;
  }

  editable(id: string): ICellModel {
    const cell = this.get(id);
    if (this.model.readOnly || cell.getMetadata("editable") === false) throw new Error("The cell is read-only.");
    return cell;
  }
}
