/** The commands, which act on the notebook in front. */

import { type ICommandPalette, InputDialog } from "@jupyterlab/apputils";
import type { INotebookTracker, NotebookPanel } from "@jupyterlab/notebook";

import { failureOf, fixCell, insertPrompt, reporting, startAgent, togglePrompt } from "./actions";
import type { Page } from "./page";
import type { Option } from "./protocol";
import type { Workbench } from "./workbench";

interface Command {
  label: string;
  run: (page: Page, panel: NotebookPanel) => unknown;
  applies?: (page: Page, panel: NotebookPanel) => boolean;
}

export function stop({ link, session }: Page): void {
  if (session) link.send({ type: "stop", session: session.name });
}

export function configure({ link, session }: Page, option: Option, value: string): void {
  if (session) link.send({ type: "configure", session: session.name, option: option.id, value });
}

function chooser(category: Option["category"]): Command {
  const optionOf = ({ session }: Page) => session?.options.find((option) => option.category === category);
  return {
    label: `Change the Agent's ${category === "model" ? "Model" : "Mode"}…`,
    applies: (page) => !!optionOf(page),
    async run(page) {
      const option = optionOf(page);
      if (!option) return;
      const items = option.choices.map(({ name }) => name);
      const { value } = await InputDialog.getItem({ title: option.name, items, current: option.label });
      const choice = option.choices.find(({ name }) => name === value);
      if (choice) configure(page, option, choice.id);
    },
  };
}

const COMMANDS: Record<string, Command> = {
  "insert-prompt": { label: "Insert Prompt Cell Below", run: insertPrompt },
  "toggle-prompt": { label: "Change Cell to or from a Prompt", run: togglePrompt },
  "start-agent": { label: "Start an Agent…", run: startAgent },
  stop: { label: "Stop the Agent's Turn", run: stop, applies: (page) => page.isWorking },
  "choose-model": chooser("model"),
  "choose-mode": chooser("mode"),
  "fix-cell": {
    label: "Fix Cell with Agent",
    run: (page, panel) => panel.content.activeCell && fixCell(page, panel, panel.content.activeCell.model),
    applies: (_, { content: { activeCell } }) => !!activeCell && !!failureOf(activeCell.model),
  },
};

export function addCommands(workbench: Workbench, tracker: INotebookTracker, palette: ICommandPalette | null): void {
  function inFront(): [Page, NotebookPanel] | undefined {
    const panel = tracker.currentWidget;
    const page = panel && workbench.pageOf(panel);
    return panel && page && page.link.state !== "absent" ? [page, panel] : undefined;
  }

  for (const [name, { label, run, applies = () => true }] of Object.entries(COMMANDS)) {
    const command = `acp-notebook:${name}`;
    workbench.app.commands.addCommand(command, {
      label,
      describedBy: { args: { type: "object", properties: {} } },
      isVisible: () => !!inFront(),
      isEnabled: () => {
        const target = inFront();
        return !!target && applies(...target);
      },
      execute: () => {
        const target = inFront();
        return target && reporting(() => run(...target));
      },
    });
    palette?.addItem({ command, category: "Notebook Agent" });
  }
}
