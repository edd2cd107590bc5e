/** A stretch of cells for `read_cells`. The kernel masks and pages it; the bounds here keep the message small. */

import type { ICellModel } from "@jupyterlab/cells";
import type { IMimeBundle, IOutput, MultilineString } from "@jupyterlab/nbformat";

import { isCode } from "./cells";

// Well above what the kernel keeps of each, so that a secret that is cut in two here is dropped there.
const SOURCE_CHARS = 60_000;
const OUTPUT_CHARS = 20_000;
const REPLY_CHARS = 300_000;
const REPLY_CELLS = 500;
// Jupyter Server closes the connection at a message of 10 MiB.
const IMAGE_CHARS = 4_000_000;
const IMAGE_TYPES = ["image/png", "image/jpeg", "image/gif", "image/webp"];
const TEXT_TYPES = ["text/plain", "text/markdown", "text/latex", "text/html"];

interface ReadCell {
  id: string;
  type: string;
  source: string;
  output: string;
  images: { mimeType: string; data: string }[];
}

function joined(text: unknown): string {
  return [text as MultilineString].flat().join("");
}

function clip(text: string, limit: number): string {
  if (text.length <= limit) return text;
  const clipped = `${text.slice(0, limit / 2)}\n…\n${text.slice(-limit / 2)}`;
  return clipped.replace(/\p{Surrogate}/gu, "");
}

function imageChars(cell: ReadCell): number {
  return cell.images.reduce((sum, image) => sum + image.data.length, 0);
}

/** An output's text. An image joins the cell's images instead. */
function take(output: IOutput, cell: ReadCell): string {
  if (output.output_type === "stream") return joined(output.text);
  if (output.output_type === "error") {
    return (output.traceback as string[]).join("\n") || `${joined(output.ename)}: ${joined(output.evalue)}`;
  }
  const bundle = (output.data ?? {}) as IMimeBundle;
  const mimeType = IMAGE_TYPES.find((type) => type in bundle);
  if (!mimeType) return joined(bundle[TEXT_TYPES.find((type) => type in bundle) ?? ""] ?? "");
  const data = joined(bundle[mimeType]).replace(/\s/g, "");
  if (imageChars(cell) + data.length > IMAGE_CHARS) return "[an image that is too large to send]";
  cell.images.push({ mimeType, data });
  return "";
}

function readCell(model: ICellModel): ReadCell {
  const source = clip(model.sharedModel.getSource(), SOURCE_CHARS);
  const cell: ReadCell = { id: model.id, type: model.type, source, output: "", images: [] };
  const texts = isCode(model) ? model.outputs.toJSON().map((output) => take(output, cell).trimEnd()) : [];
  cell.output = clip(texts.filter(Boolean).join("\n"), OUTPUT_CHARS);
  return cell;
}

export function readCells(models: ICellModel[]): ReadCell[] {
  const cells = [];
  let [text, images] = [0, 0];
  for (const model of models.slice(0, REPLY_CELLS)) {
    const cell = readCell(model);
    text += cell.source.length + cell.output.length;
    images += imageChars(cell);
    if (text > REPLY_CHARS || images > IMAGE_CHARS) break;
    cells.push(cell);
  }
  return cells;
}
