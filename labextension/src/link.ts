/** One notebook's line to its kernel. Nothing is sent on the comm until the kernel has shown that it has one. */

import type { ISessionContext } from "@jupyterlab/apputils";
import { type Kernel, KernelMessage } from "@jupyterlab/services";
import { Signal } from "@lumino/signaling";

import { type FromKernel, TARGET, type ToKernel } from "./protocol";

const HAS_PACKAGE = `__import__("importlib.util").util.find_spec("${TARGET}") is not None`;
const TOOLBAR = `__import__("importlib").import_module("${TARGET}.magics.toolbar")`;

type Evaluated = { status: "ok"; data: Record<string, unknown> } | { status: "error"; ename: string; evalue: string };

export class Link {
  /** `installed` means that the kernel could import the package, and `connected` that it has. */
  state: "absent" | "installed" | "connected" = "absent";
  readonly stateChanged = new Signal<this, void>(this);
  readonly received = new Signal<this, FromKernel>(this);

  constructor(
    private readonly session: ISessionContext,
    private readonly hello: () => ToKernel,
  ) {
    session.iopubMessage.connect(this.onMessage, this);
    session.kernelChanged.connect(this.restart, this);
    session.connectionStatusChanged.connect((_, status) => {
      if (status === "connected") void this.probe();
    }, this);
    session.statusChanged.connect((_, status) => {
      if (["restarting", "autorestarting", "dead"].includes(status)) this.become("absent");
      // So this page learns of a restart that another one asked for.
      if (status === "starting" && this.state === "connected") this.restart();
    }, this);
    this.restart();
  }

  get kernel(): Kernel.IKernelConnection | null {
    const kernel = this.session.session?.kernel;
    return kernel && !kernel.isDisposed && kernel.status !== "dead" ? kernel : null;
  }

  /** Not through `createComm`, which only the first of a tab's connections to a kernel may use. */
  send(data: ToKernel): void {
    const kernel = this.kernel;
    if (!kernel || this.state !== "connected") return;
    const message = KernelMessage.createMessage<KernelMessage.ICommMsgMsg<"shell">>({
      msgType: "comm_msg",
      channel: "shell",
      session: kernel.clientId,
      content: { comm_id: TARGET, data: data as KernelMessage.ICommMsgMsg["content"]["data"] },
    });
    // A message that is served while a cell blocks gets no idle status, so its future would never end.
    kernel.sendShellMessage(message).dispose();
  }

  greet(): void {
    if (this.state === "connected") this.send(this.hello());
  }

  /** Call a function of acp_notebook/magics/toolbar.py, once the kernel is idle. */
  async call(name: "attach" | "setup" | "select_failure", ...texts: string[]): Promise<unknown> {
    // A JSON string is a Python string too.
    const parameters = ['__import__("IPython").get_ipython()', ...texts.map((text) => JSON.stringify(text))];
    const value = await this.evaluate(`${TOOLBAR}.${name}(${parameters.join(", ")})`);
    if (value?.status === "ok") return value.data["application/json"];
    throw new Error(
      value ? `${value.ename}: ${value.evalue}` : "The kernel did not answer. Try again when it is idle.",
    );
  }

  dispose(): void {
    this.send({ type: "bye" });
    this.state = "absent";
    Signal.clearData(this);
  }

  /** Leaves no history, output or execution count, and a failure shows only in the reply. */
  private async evaluate(expression: string): Promise<Evaluated | undefined> {
    const content = { code: "", silent: true, store_history: false, user_expressions: { value: expression } };
    for (let kernel; (kernel = this.kernel);) {
      const reply = (await kernel.requestExecute({ ...content, stop_on_error: false }).done).content;
      if (reply.status === "ok") return reply.user_expressions.value as Evaluated | undefined;
      // Otherwise it was aborted, since it was queued behind a cell that failed.
      if (reply.status === "error") break;
    }
    return undefined;
  }

  private readonly restart = (): void => {
    this.become("absent");
    if (this.kernel?.connectionStatus === "connected") void this.probe();
  };

  private async probe(): Promise<void> {
    const kernel = this.kernel;
    try {
      if ((await kernel?.info)?.implementation !== "ipython") return;
      const value = await this.evaluate(HAS_PACKAGE);
      if (kernel !== this.kernel || value?.status !== "ok" || value.data["text/plain"] !== "True") return;
      if (this.state === "absent") this.become("installed");
      const reply = (await kernel?.requestCommInfo({ target_name: TARGET }))?.content;
      if (reply?.status === "ok" && TARGET in reply.comms) this.connect();
    } catch {
      // The kernel restarted or went away. The next connection is probed anew.
    }
  }

  private connect(): void {
    const isNew = this.state !== "connected";
    this.become("connected");
    this.greet();
    // The magics do this themselves, but the Python API does not.
    if (isNew) this.call("attach").catch(() => undefined);
  }

  private become(state: Link["state"]): void {
    if (state === this.state) return;
    this.state = state;
    this.stateChanged.emit();
  }

  private readonly onMessage = (_: unknown, envelope: KernelMessage.IMessage): void => {
    if (!KernelMessage.isCommMsgMsg(envelope) || envelope.content.comm_id !== TARGET) return;
    const message = envelope.content.data as unknown as FromKernel & { to: string | null };
    const client = this.kernel?.clientId ?? "";
    if (message.to && message.to !== client) return;
    if (message.type === "call" && !(this.state === "connected" && message.known.includes(client))) this.connect();
    else if (message.type === "ping") this.send({ type: "pong" });
    else this.received.emit(message);
  };
}
