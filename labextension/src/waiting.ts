/** Keeps a notification up for as long as a turn waits for the user out of sight. */

import { Notification } from "@jupyterlab/apputils";
import type { NotebookPanel } from "@jupyterlab/notebook";

import type { Page } from "./page";
import type { Turn } from "./protocol";

// The first look comes after this too, so a request that a policy settles at once makes no noise.
const LOOK_MS = 700;

function cardOf(panel: NotebookPanel, cell: string): Element | null | undefined {
  return panel.content.widgets.find(({ model }) => model.id === cell)?.node.querySelector(".acp-asking, .jp-Stdin");
}

function isOnScreen(panel: NotebookPanel, cell: string): boolean {
  const card = cardOf(panel, cell)?.getBoundingClientRect();
  const view = panel.content.node.getBoundingClientRect();
  return panel.isVisible && !!card?.height && card.top < view.bottom && card.bottom > view.top;
}

export class Waiting {
  private readonly watches = new Map<string, () => void>();

  constructor(private readonly page: Page) {}

  get any(): boolean {
    return this.watches.size > 0;
  }

  update(turn: Turn): void {
    this.watches.get(turn.turn)?.();
    this.watches.delete(turn.turn);
    if (turn.asking) this.watches.set(turn.turn, this.watch(turn));
  }

  clear(): void {
    for (const stop of this.watches.values()) stop();
    this.watches.clear();
  }

  private watch({ agent, cell }: Turn): () => void {
    let notice: string | undefined;
    const dismiss = () => {
      if (notice) Notification.dismiss(notice);
      notice = undefined;
    };
    const timer = setInterval(() => {
      const { panels, workbench, context } = this.page;
      if (!workbench.settings.notifyWhenWaiting || panels.some((panel) => isOnScreen(panel, cell))) dismiss();
      else {
        const actions = [{ label: "Show", displayType: "accent" as const, callback: () => void this.reveal(cell) }];
        notice ??= Notification.info(`${agent} is waiting for you in ${context.localPath}`, {
          autoClose: false,
          actions,
        });
      }
    }, LOOK_MS);
    return () => {
      clearInterval(timer);
      dismiss();
    };
  }

  private async reveal(id: string): Promise<void> {
    const { panels, cells, workbench } = this.page;
    const panel = panels.find(({ isVisible }) => isVisible) ?? panels[0];
    const index = cells.indexOf(id);
    if (!panel || index < 0) return;
    workbench.app.shell.activateById(panel.id);
    panel.content.activeCellIndex = index;
    await workbench.app.commands.execute("notebook:show-cell-outputs");
    await panel.content.scrollToItem(index, "end");
    cardOf(panel, id)?.scrollIntoView({ block: "nearest" });
  }
}
