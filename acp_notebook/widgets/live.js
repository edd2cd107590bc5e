// The live view of a turn. It follows writer.js in one module.

const SLICE_MS = 8;
const BYE_DELAY_MS = 200;
const LONG_SILENCE_S = 15;
const PHASES = {
  queued: "Waiting for @",
  starting: "Starting @",
  working: "@ is working",
  replaying: "Replaying a recording of @",
  asking: "@ is waiting for you",
  stopping: "Stopping @",
  gone: "The kernel has stopped, so this turn is over",
};

function duration(seconds) {
  const whole = Math.floor(seconds);
  return whole < 60 ? `${whole}s` : `${Math.floor(whole / 60)}m ${whole % 60}s`;
}

function answers(form) {
  const entries = [...form.querySelectorAll("[data-field]")].map((field) => {
    const name = field.dataset.field;
    if (field.localName === "fieldset") return [name, [...field.querySelectorAll(":checked")].map((box) => box.value)];
    const input = field.querySelector("input, select");
    if (input.type === "checkbox") return [name, input.checked];
    return [name, input.type === "number" && input.value ? input.valueAsNumber : input.value];
  });
  return Object.fromEntries(entries.filter(([, value]) => value !== ""));
}

function listen(el, send, signal) {
  const on = (type, handler) => el.addEventListener(type, handler, { signal });
  on("click", async ({ target, detail }) => {
    const summary = target.closest("summary");
    if (summary) summary.parentNode.chosen = true;
    if (target.matches(".acp-copy")) {
      await navigator.clipboard.writeText(target.nextSibling.textContent);
      target.textContent = "Copied";
      setTimeout(() => (target.textContent = "Copy"), 1500);
    }
    // The second half of a double click could land on the next request.
    if (detail > 1) return;
    if (target.matches(".acp-stop")) send({ type: "stop" });
    if (target.matches("[data-option]")) {
      send({ type: "decide", permission: target.parentNode.dataset.key, option: target.dataset.option });
      target.closest("details").firstChild.focus({ preventScroll: true });
      target.parentNode.disabled = true;
    }
  });
  on("submit", (event) => {
    event.preventDefault();
    const { target: form, submitter } = event;
    if (submitter.dataset.url) window.open(submitter.dataset.url, "_blank", "noopener,noreferrer");
    const content = submitter.value === "accept" ? answers(form) : {};
    send({ type: "answer", question: form.dataset.key, action: submitter.value, content });
  });
}

function statusLine(line, agent) {
  const [label, clock] = line.querySelectorAll("span");
  let last = { phase: "queued", elapsed: 0, silent: 0, at: performance.now() };
  return (frame) => {
    if (frame) last = { ...frame, patches: null, at: performance.now() };
    const since = (performance.now() - last.at) / 1000;
    const silent = last.silent + since;
    const note = silent >= LONG_SILENCE_S && last.phase !== "asking" ? ` · silent for ${duration(silent)}` : "";
    const time = last.phase === "gone" ? "" : duration(last.elapsed + since) + note;
    if (clock.textContent !== time) clock.textContent = time;
    if (line.dataset.phase === last.phase) return;
    line.dataset.phase = last.phase;
    label.textContent = PHASES[last.phase].replace("@", () => agent);
  };
}

function render({ model, el }) {
  el.innerHTML = `<div class="acp acp-live mathjax_ignore tex2jax_ignore"><div class="acp-items"></div>
    <div class="acp-progress"><span role="status"></span><span class="acp-muted"></span>
    <button type="button" class="acp-button acp-stop">Stop</button></div></div>`;
  const [items, line] = el.firstChild.children;
  const showStatus = statusLine(line, model.get("agent"));
  const slots = new Map();
  const unwritten = new Set();
  let expected = null;
  let timer = null;

  function showGone() {
    showStatus({ phase: "gone" });
    for (const control of el.querySelectorAll(".acp-button")) control.disabled = true;
  }

  function send(message) {
    try {
      model.send(message);
    } catch {
      showGone();
    }
  }

  function write() {
    timer = null;
    const deadline = performance.now() + SLICE_MS;
    for (const writer of unwritten) {
      if (performance.now() > deadline || !writer.write(deadline)) return void (timer = setTimeout(write));
      unwritten.delete(writer);
    }
  }

  function receive(frame) {
    if (!frame.snapshot && frame.number !== expected) {
      if (expected !== null) send({ type: "snapshot" });
      expected = null;
      return;
    }
    expected = frame.number + 1;
    for (const [key, within, keep, html] of frame.patches) {
      if (!slots.has(key)) {
        const element = (slots.get(within)?.element ?? items).appendChild(parse("<div><div></div></div>"));
        slots.set(key, { element, writer: new Writer(element.firstChild) });
      }
      const { writer } = slots.get(key);
      writer.splice(keep, html);
      unwritten.add(writer);
    }
    showStatus(frame);
    if (timer === null) write();
  }

  // The event does not say whether the comm has died, but sending on a dead one throws.
  const checkKernel = () => setTimeout(() => send({ type: "snapshot" }), BYE_DELAY_MS);
  const abort = new AbortController();
  const ticker = setInterval(showStatus, 500);
  listen(el, send, abort.signal);
  showStatus();
  model.on("msg:custom", receive);
  model.on("comm_live_update", checkKernel);
  send({ type: "hello" });
  return () => {
    abort.abort();
    clearInterval(ticker);
    clearTimeout(timer);
    model.off("msg:custom", receive);
    model.off("comm_live_update", checkKernel);
    // The end of a turn destroys the view too, just before it closes the comm. After that, nothing is sent.
    setTimeout(() => send({ type: "bye" }), BYE_DELAY_MS);
  };
}

export default { render };
