/** Carries out the agent's cell tools. What is thrown here is the tool's error, which the agent reads. */

import type { Cells } from "./cells";
import type { Request } from "./protocol";
import { readCells } from "./reading";

const EDIT_CHARS = 1_000_000;

export function carryOut(request: Request, cells: Cells): unknown {
  switch (request.type) {
    case "read": {
      const all = cells.all;
      const wanted = all.slice(request.start, request.end ?? undefined);
      return { cells: readCells(wanted), total: all.length, prompt: cells.indexOf(request.prompt) };
    }
    case "insert": {
      const anchor = request.after ? cells.get(request.after).id : request.prompt;
      return cells.insertInOrder(request.run, anchor, request.source, request.cellType).id;
    }
    case "source": {
      const source = cells.editable(request.cell).sharedModel.getSource();
      if (source.length > EDIT_CHARS) throw new Error("The cell has over a million characters, too many to edit.");
      return source;
    }
    case "edit": {
      const cell = cells.editable(request.cell).sharedModel;
      if (cell.getSource() !== request.old) {
        throw new Error("The user changed the cell meanwhile, so it was left alone. Read it again first.");
      }
      cell.setSource(request.source);
      return null;
    }
  }
}
