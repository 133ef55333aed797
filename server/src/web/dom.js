// Builds elements, and brings the page up to date with the least change.
// What nodes say only ever becomes a text node or an attribute's value, and never markup.

/** `attributes` may be a class name alone. A child that is false or empty is left out. */
export function element(tag, attributes, ...children) {
  const made = document.createElement(tag);
  const named = typeof attributes === "string" ? { class: attributes } : attributes;
  for (const [name, value] of Object.entries(named)) {
    if (value !== "" && value !== undefined) setAttribute(made, name, value);
  }
  made.append(...children.flat(Infinity).filter(Boolean));
  return made;
}

function setAttribute(target, name, value) {
  // The page's security policy forbids a style attribute, but not this.
  if (name === "style") target.style.cssText = value;
  else target.setAttribute(name, value);
}

/** A part with a heading, or nothing if it has no rows. */
export function titled(title, rows) {
  const present = rows.filter(Boolean);
  return present.length > 0 && element("div", { "data-key": title }, element("h3", "", title), present);
}

/**
 * Makes `parent`'s children like `wanted`. An element with the same `data-key` as before stays the same
 * element, so that focus, selections and scroll positions stay with what they were on.
 */
export function update(parent, wanted) {
  const old = byIdentity([...parent.childNodes]);
  const children = [];
  for (const [identity, fresh] of byIdentity(wanted.flat(Infinity).filter(Boolean))) {
    const kept = old.get(identity);
    old.delete(identity);
    if (kept) updateNode(kept, fresh);
    children.push(kept ?? fresh);
  }
  for (const gone of old.values()) gone.remove();
  putInOrder(parent, children);
}

/** The same for a part that scrolls. Most of what is in view stays where it is, whatever changes above it. */
export function updateInPlace(pane, wanted) {
  const frame = pane.getBoundingClientRect();
  const top = (part) => part.getBoundingClientRect().top;
  const parts = pane.scrollTop > 0 ? [...pane.querySelectorAll("h2, .row, .step, .problem, pre, dt")] : [];
  const inView = parts.filter((part) => top(part) < frame.bottom && part.getBoundingClientRect().bottom > frame.top);
  const before = new Map(inView.map((part) => [part, top(part)]));
  update(pane, wanted);
  const shifts = inView.filter((part) => part.isConnected).map((part) => top(part) - before.get(part));
  // Then the change is in view, and making up for it would push it out.
  if (shifts[0] === 0) return;
  const usual = shifts.sort((one, other) => one - other)[Math.floor(shifts.length / 2)];
  if (usual) pane.scrollTop += usual;
}

/** Nodes without a key are told apart by their place among their like. */
function byIdentity(nodes) {
  const seen = new Map();
  const identified = new Map();
  for (const node of nodes) {
    const kind = `${node.nodeName} ${node.dataset?.key ?? ""}`;
    seen.set(kind, (seen.get(kind) ?? 0) + 1);
    identified.set(`${seen.get(kind)} ${kind}`, node);
  }
  return identified;
}

function updateNode(kept, fresh) {
  if (kept.nodeType === Node.TEXT_NODE) {
    if (kept.data !== fresh.data) kept.data = fresh.data;
    return;
  }
  // An age changes all the time, and new text would undo a selection that ends in it.
  if (kept.isEqualNode(fresh) || (kept.nodeName === "TIME" && isSelected(kept))) return;
  for (const name of kept.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) kept.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (kept.getAttribute(name) !== value) setAttribute(kept, name, value);
  }
  update(kept, [...fresh.childNodes]);
}

function isSelected(node) {
  const selection = getSelection();
  return !selection.isCollapsed && selection.containsNode(node, true);
}

/** An element that is moved loses its focus and selection, so the others are moved around it. */
function putInOrder(parent, children) {
  const isInUse = (child) => child.parentNode === parent && (child.contains(document.activeElement) || isSelected(child));
  let next = parent.firstChild;
  for (const child of children) {
    if (child === next || (isInUse(child) && next && next.compareDocumentPosition(child) & Node.DOCUMENT_POSITION_FOLLOWING)) {
      next = child.nextSibling;
    } else {
      parent.insertBefore(child, next);
    }
  }
}
