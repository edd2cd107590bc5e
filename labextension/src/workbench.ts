/** All the notebooks of this browser tab, and the user's settings. */

import type { JupyterFrontEnd } from "@jupyterlab/application";
import type { NotebookPanel } from "@jupyterlab/notebook";

import { Page } from "./page";

export class Workbench {
  pages: Page[] = [];
  /** schema/plugin.json describes them. */
  settings = { protectOpenNotebooks: true, notifyWhenWaiting: true, showInsertButtons: true, showFixButtons: true };

  constructor(readonly app: JupyterFrontEnd) {
    window.addEventListener("pagehide", () => {
      for (const { link } of this.pages) link.send({ type: "bye" });
    });
  }

  /** The page that a view shows. It lasts until its last view closes. */
  pageOf(panel: NotebookPanel): Page {
    const page = this.pages.find(({ context }) => context === panel.context) ?? this.open(panel);
    if (!page.panels.includes(panel)) {
      page.panels.push(panel);
      panel.disposed.connect(() => this.closeView(page, panel));
    }
    return page;
  }

  configure(settings: object): void {
    Object.assign(this.settings, settings);
    this.greet();
    for (const page of this.pages) page.changed.emit();
  }

  private open({ context }: NotebookPanel): Page {
    const page = new Page(this, context);
    this.pages.push(page);
    context.pathChanged.connect(() => this.greet());
    this.greet();
    return page;
  }

  private closeView(page: Page, panel: NotebookPanel): void {
    page.panels = page.panels.filter((other) => other !== panel);
    if (page.panels.length) return;
    page.dispose();
    this.pages = this.pages.filter((other) => other !== page);
    this.greet();
  }

  /** Every kernel is told which notebooks are open. */
  private greet(): void {
    for (const { link } of this.pages) link.greet();
  }
}
