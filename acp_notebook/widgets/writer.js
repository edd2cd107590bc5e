// Keeps an element equal to a string of HTML that changes near its end. It reads on from the change and reuses
// the nodes in place, so selections, focus and typed text stay. It needs every tag closed, as the renderer does.

const TOKEN = /<math[^]*?<\/math>|<[^>]*>|[^<]+/y;
const MAX_DEPTH = 100;
const template = document.createElement("template");

function parse(html) {
  template.innerHTML = html;
  return template.content.firstChild;
}

function writeText(node, source) {
  const text = source.includes("&") ? parse(source).data : source;
  if (!(node instanceof Text)) return new Text(text);
  if (text.startsWith(node.data)) node.appendData(text.slice(node.length));
  else node.data = text;
  return node;
}

function inUse(node) {
  const selection = getSelection();
  return node.chosen || (!selection.isCollapsed && selection.containsNode(node, true));
}

function writeTag(node, source) {
  if (node?.source === source) return node;
  const fresh = parse(source) ?? document.createElement("span");
  if (fresh.localName === "details" && node?.localName === "details") {
    const asks = fresh.matches(".acp-asking");
    if (asks || !inUse(node)) node.open = fresh.open;
    node.className = fresh.className;
    return Object.assign(node, { source });
  }
  return Object.assign(fresh, { source });
}

class Writer {
  html = "";

  constructor(root) {
    // Where the writer stood after each token.
    this.places = [{ end: 0, parent: root, previous: null, depth: 0 }];
  }

  splice(keep, html) {
    this.html = this.html.slice(0, keep) + html;
    while (this.places.length > 1 && this.places.at(-1).end >= keep) this.places.pop();
  }

  // Returns whether it reached the end before the deadline.
  write(deadline) {
    let { end, parent, previous, depth } = this.places.at(-1);
    const next = () => (previous ? previous.nextSibling : parent.firstChild);
    const trim = () => {
      while (next()) next().remove();
    };
    while (end < this.html.length) {
      if (this.places.length % 64 === 0 && performance.now() > deadline) return false;
      TOKEN.lastIndex = end;
      const [source] = TOKEN.exec(this.html);
      end += source.length;
      const opens = source[0] === "<" && !/(\/|<\/math)>$/.test(source.slice(-7));
      if (source.startsWith("</")) {
        if (depth-- <= MAX_DEPTH) {
          trim();
          [parent, previous] = [parent.parentNode, parent];
        }
      } else if (!opens || ++depth <= MAX_DEPTH) {
        const old = next();
        const node = source[0] === "<" ? writeTag(old, source) : writeText(old, source);
        if (node !== old) parent.insertBefore(node, old);
        [parent, previous] = opens ? [node, null] : [parent, node];
      }
      this.places.push({ end, parent, previous, depth });
    }
    trim();
    return true;
  }
}
