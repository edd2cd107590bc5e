/** One open notebook, however many views it has: the kernel's partner in every exchange. */

import { Notification } from "@jupyterlab/apputils";
import { PageConfig } from "@jupyterlab/coreutils";
import type { NotebookPanel } from "@jupyterlab/notebook";
import { Signal } from "@lumino/signaling";

import { Cells } from "./cells";
import { Link } from "./link";
import type { FromKernel, Session, ToKernel } from "./protocol";
import { Recovery, WIDGET_VIEW } from "./recovery";
import { carryOut } from "./requests";
import { Waiting } from "./waiting";
import type { Workbench } from "./workbench";

export class Page {
  panels: NotebookPanel[] = [];
  session: Session | null = null;
  readonly changed = new Signal<this, void>(this);
  readonly waiting = new Waiting(this);
  readonly cells: Cells;
  readonly link: Link;
  private readonly recovery: Recovery;

  constructor(
    readonly workbench: Workbench,
    readonly context: NotebookPanel["context"],
  ) {
    this.cells = new Cells(context.model);
    this.recovery = new Recovery(this.cells);
    this.link = new Link(context.sessionContext, () => this.hello());
    this.link.received.connect((_, message) => void context.ready.then(() => this.receive(message)));
    this.link.stateChanged.connect(() => {
      this.session = null;
      this.waiting.clear();
      this.changed.emit();
    });
  }

  get isWorking(): boolean {
    return this.session?.status === "working" || this.session?.status === "stopping";
  }

  dispose(): void {
    this.waiting.clear();
    this.link.dispose();
    Signal.clearData(this);
  }

  private hello(): ToKernel {
    const { app, pages, settings } = this.workbench;
    const id = this.link.kernel?.id;
    // Widgets talk through the one connection of this tab that handles the kernel's comms.
    const hasComms = pages.some(({ link }) => link.kernel?.handleComms && link.kernel.id === id);
    const hasRenderer = this.panels.some(({ content }) => content.rendermime.mimeTypes.includes(WIDGET_VIEW));
    return {
      type: "hello",
      notebook: this.context.localPath,
      root: PageConfig.getOption("serverRoot"),
      protected: settings.protectOpenNotebooks ? pages.map(({ context }) => context.localPath) : [],
      widgets: hasComms && hasRenderer && app.hasPlugin("anywidget:plugin"),
    };
  }

  private receive(message: FromKernel): void {
    if ("number" in message) {
      const reply = { type: "reply", number: message.number } as const;
      try {
        this.link.send({ ...reply, result: carryOut(message, this.cells) });
      } catch (error) {
        this.link.send({ ...reply, error: (error as Error).message });
      }
    } else if (message.type === "session") {
      this.session = message.session;
      this.changed.emit();
    } else if (message.type === "problem") {
      Notification.error(message.text, { autoClose: 8000 });
    } else if (message.type === "turn") {
      if (message.ended) this.link.send({ type: "received", turn: message.turn });
      if (message.restore) this.recovery.show(message.cell, message.turn, message.restore);
      this.waiting.update(message);
      this.changed.emit();
    }
  }
}
