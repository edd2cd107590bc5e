/** The session in a notebook's toolbar. */

import type { NotebookPanel } from "@jupyterlab/notebook";
import { caretDownEmptyThinIcon, MenuSvg } from "@jupyterlab/ui-components";
import { CommandRegistry } from "@lumino/commands";
import { Widget } from "@lumino/widgets";

import { insertPrompt, reporting, startAgent } from "./actions";
import { configure, stop } from "./commands";
import { button, element } from "./dom";
import type { Page } from "./page";
import type { Option, Session } from "./protocol";

const STATES = {
  idle: "Ready",
  starting: "Starting",
  working: "Working",
  waiting: "Needs you",
  stopping: "Stopping",
  closed: "Closed",
};
const NEARLY_FULL = 0.85;

interface MenuEntry {
  label: string;
  isToggled?: boolean;
  run: () => unknown;
}

function openMenu(anchor: HTMLElement, entries: MenuEntry[]): void {
  const commands = new CommandRegistry();
  const menu = new MenuSvg({ commands });
  menu.addClass("jp-ThemedContainer");
  entries.forEach(({ label, isToggled = false, run }, index) => {
    commands.addCommand(`${index}`, { label, isToggled: () => isToggled, execute: () => reporting(run) });
    menu.addItem({ command: `${index}` });
  });
  menu.aboutToClose.connect(() => setTimeout(() => menu.dispose()));
  const { left, bottom } = anchor.getBoundingClientRect();
  menu.open(left, bottom + 2);
}

function menuButton(name: string, title: string, children: Node[], entries: () => MenuEntry[]): HTMLElement {
  const node = button(`acp-lab-part acp-lab-${name}`, "", () => openMenu(node, entries()));
  node.append(...children, caretDownEmptyThinIcon.element({ tag: "span", className: "acp-lab-caret" }));
  return Object.assign(node, { title, ariaHasPopup: "menu" });
}

function money({ amount, currency }: NonNullable<Session["cost"]>): string {
  const figure = Math.max(amount, 0.01).toFixed(2);
  return (amount < 0.01 ? "<" : "") + (currency === "USD" ? `$${figure}` : `${figure} ${currency}`);
}

function usage({ context, cost }: Session): HTMLElement[] {
  const parts = [];
  if (context) {
    const share = Math.min(context.used / context.size, 1);
    const ring = element("span", `acp-lab-ring${share >= NEARLY_FULL ? " acp-lab-full" : ""}`);
    ring.style.setProperty("--share", `${share}turn`);
    const title = `Context: ${context.used.toLocaleString()} of ${context.size.toLocaleString()} tokens`;
    parts.push(Object.assign(element("span", "acp-lab-context", ring, `${Math.round(share * 100)}%`), { title }));
  }
  if (cost) parts.push(Object.assign(element("span", "acp-lab-cost", money(cost)), { title: "Cost of this session" }));
  return parts.length ? [element("span", "acp-lab-part acp-lab-usage", ...parts)] : [];
}

export class SessionItem extends Widget {
  constructor(
    private readonly page: Page,
    private readonly panel: NotebookPanel,
  ) {
    super();
    this.addClass("acp-lab-toolbar");
    page.changed.connect(this.draw, this);
    this.draw();
  }

  private readonly start = () => startAgent(this.page, this.panel);

  private readonly draw = (): void => {
    const { link, session, waiting } = this.page;
    const state = waiting.any ? "waiting" : session?.status;
    this.node.dataset.state = state ?? "none";
    const dot = element("span", "acp-lab-dot");
    if (session && state) this.replace(this.sessionParts(session, dot, STATES[state]));
    else if (link.state === "absent") this.replace([]);
    else {
      const start = button("acp-lab-part acp-lab-start", "Start agent", () => void reporting(this.start));
      start.prepend(dot);
      this.replace([start]);
    }
  };

  /** Parts that look the same stay, so that usage arriving mid-click or mid-tab takes no button away. */
  private replace(parts: HTMLElement[]): void {
    const old = Array.from(this.node.children);
    const kept = parts.map((part) => old.find((node) => node.isEqualNode(part)) ?? part);
    for (const node of old) if (!kept.includes(node)) node.remove();
    kept.forEach((node, index) => {
      if (this.node.children[index] !== node) this.node.insertBefore(node, this.node.children[index] ?? null);
    });
  }

  private sessionParts(session: Session, dot: HTMLElement, state: string): HTMLElement[] {
    const label = [dot, element("span", "acp-lab-name", session.agent), element("span", "acp-lab-state", state)];
    const agent = menuButton("agent", `Session ${session.name}: ${state}`, label, () => [
      { label: "Insert Prompt Cell Below", run: () => insertPrompt(this.page, this.panel) },
      { label: "Start Another Agent…", run: this.start },
    ]);
    const halt = button("acp-lab-part acp-lab-stop", "Stop", () => stop(this.page));
    const options = session.options.map(({ category, name, label }) =>
      menuButton(category, name, [element("span", "acp-lab-name", label)], () => this.choices(category)),
    );
    return [...(this.page.isWorking ? [halt] : []), agent, ...options, ...usage(session)];
  }

  private choices(category: Option["category"]): MenuEntry[] {
    const option = this.page.session?.options.find((option) => option.category === category);
    if (!option) return [];
    return option.choices.map(({ id, name }) => ({
      label: name,
      isToggled: id === option.value,
      run: () => configure(this.page, option, id),
    }));
  }
}
