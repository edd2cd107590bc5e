/** What the page and the kernel say to each other. The other end is acp_notebook/kernel/page. */

import type { IOutput } from "@jupyterlab/nbformat";

/** The comm's target, and its id too. */
export const TARGET = "acp_notebook";

export interface Option {
  id: string;
  category: "model" | "mode";
  name: string;
  value: string;
  label: string;
  choices: { id: string; name: string }[];
}

export interface Session {
  name: string;
  agent: string;
  status: "idle" | "starting" | "working" | "stopping" | "closed";
  context: { used: number; size: number } | null;
  cost: { amount: number; currency: string } | null;
  options: Option[];
}

export interface Setup {
  loaded: boolean;
  canPrompt: boolean;
  agents: { label: string; argument: string }[];
}

export interface Restore {
  run: string;
  source: string;
  count: number;
  outputs: IOutput[];
}

export interface Turn {
  type: "turn";
  turn: string;
  cell: string;
  agent: string;
  ended: boolean;
  asking: boolean;
  restore?: Restore;
}

/** `prompt` is the id of the cell that prompted, and `run` that of its execution. */
export type Request = { number: number; prompt: string; run: string } & (
  | { type: "read"; start: number; end: number | null }
  | { type: "insert"; source: string; cellType: "code" | "markdown"; after: string }
  | { type: "source"; cell: string }
  | { type: "edit"; cell: string; old: string; source: string }
);

export type FromKernel =
  | { type: "call"; known: string[] }
  | { type: "ping" }
  | { type: "session"; session: Session | null }
  | { type: "problem"; text: string }
  | Turn
  | Request;

export type ToKernel =
  | { type: "hello"; notebook: string; root: string; protected: string[]; widgets: boolean }
  | { type: "pong" | "bye" }
  | { type: "received"; turn: string }
  | { type: "reply"; number: number; result?: unknown; error?: string }
  | { type: "stop"; session: string }
  | { type: "configure"; session: string; option: string; value: string };
