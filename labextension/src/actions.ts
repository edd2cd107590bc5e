/** What the commands and buttons do. Whatever starts or prompts an agent is a cell, so the notebook runs again. */

import { InputDialog, Notification } from "@jupyterlab/apputils";
import type { ICellModel } from "@jupyterlab/cells";
import type { IError } from "@jupyterlab/nbformat";
import { NotebookActions, type NotebookPanel } from "@jupyterlab/notebook";

import { isCode } from "./cells";
import type { Page } from "./page";
import type { Setup } from "./protocol";

export const PROMPT_LINE = /^\s*%%acp(?=\s|$).*\n?/;
const LOAD = "%load_ext acp_notebook\n";

export async function reporting(action: () => unknown): Promise<void> {
  try {
    await action();
  } catch (error) {
    Notification.error((error as Error).message, { autoClose: 8000 });
  }
}

function activate({ content }: NotebookPanel, index: number): void {
  content.activeCellIndex = index;
  content.deselectAll();
}

async function insertAndRun(page: Page, panel: NotebookPanel, index: number, source: string): Promise<void> {
  page.cells.insert(index, source);
  activate(panel, index);
  await NotebookActions.run(panel.content, panel.sessionContext);
}

async function editAtEnd({ content }: NotebookPanel): Promise<void> {
  await content.scrollToItem(content.activeCellIndex);
  await content.activeCell?.ready;
  content.mode = "edit";
  const editor = content.activeCell?.editor;
  const end = editor?.getPositionAt(editor.model.sharedModel.getSource().length);
  if (end) editor?.setCursorPosition(end);
}

export async function insertPrompt(page: Page, panel: NotebookPanel): Promise<void> {
  const index = panel.content.activeCellIndex + 1;
  page.cells.insert(index, "%%acp\n");
  activate(panel, index);
  await editAtEnd(panel);
}

export function togglePrompt(page: Page, { content }: NotebookPanel): void {
  if (!content.activeCell) return;
  page.cells.editable(content.activeCell.model.id);
  content.deselectAll();
  NotebookActions.changeCellType(content, "code");
  const cell = content.activeCell.model.sharedModel;
  const line = PROMPT_LINE.exec(cell.getSource())?.[0];
  cell.updateSource(0, line?.length ?? 0, line ? "" : "%%acp\n");
}

/** The line that starts the agent of the user's choice, if they make one. */
async function chooseAgent({ agents }: Setup): Promise<string | undefined> {
  const { value } = await InputDialog.getItem({
    title: "Start an agent",
    label: "This adds a cell that starts it, and runs that cell.",
    items: agents.map(({ label }) => label),
    okLabel: "Start",
  });
  const agent = agents.find(({ label }) => label === value);
  return agent && `%acp start ${agent.argument}`;
}

export async function startAgent(page: Page, panel: NotebookPanel): Promise<void> {
  const setup = (await page.link.call("setup")) as Setup;
  const start = await chooseAgent(setup);
  // Above the active cell, which may be a prompt that needs it.
  const index = Math.max(panel.content.activeCellIndex, 0);
  if (start) await insertAndRun(page, panel, index, (setup.loaded ? "" : LOAD) + start);
}

/** The error of a cell's own code. An agent cannot fix an interrupt, or the failure of a prompt. */
export function failureOf(cell: ICellModel): IError | undefined {
  if (!isCode(cell) || /^\s*%%?acp\b/m.test(cell.sharedModel.getSource())) return undefined;
  for (let index = cell.outputs.length - 1; index >= 0; index--) {
    const output = cell.outputs.get(index);
    const error = output.type === "error" ? (output.toJSON() as IError) : undefined;
    if (error) return error.ename === "KeyboardInterrupt" ? undefined : error;
  }
  return undefined;
}

export async function fixCell(page: Page, panel: NotebookPanel, cell: ICellModel): Promise<void> {
  const error = failureOf(cell);
  if (!error) return;
  const setup = (await page.link.call("setup")) as Setup;
  const start = setup.canPrompt ? "" : await chooseAgent(setup);
  if (start === undefined) return;
  const report = error.traceback.join("\n") || `${error.ename}: ${error.evalue}`;
  await page.link.call("select_failure", cell.sharedModel.getSource(), report);
  const source = `${setup.loaded ? "" : LOAD}${start && `${start}\n`}%acp fix`;
  await insertAndRun(page, panel, page.cells.indexOf(cell.id) + 1, source);
}

export function insertCode(page: Page, panel: NotebookPanel, below: ICellModel, code: Element): void {
  const language = /language-(\S+)/.exec(code.className)?.[1]?.toLowerCase() ?? "";
  const magic = ["bash", "sh", "shell"].includes(language) ? "%%bash\n" : "";
  const type = ["markdown", "md"].includes(language) ? "markdown" : "code";
  const cell = page.cells.insertInOrder("answer", below.id, magic + code.textContent.trimEnd(), type);
  activate(panel, page.cells.indexOf(cell.id));
}
