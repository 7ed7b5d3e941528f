// Brings a part of the page up to date, without disturbing whoever is using it.

// The reader sets these, so the server's page knows nothing of them.
const KEPT = ["open", "aria-busy"];

export function update(region, next) {
  if (!next) return region.replaceChildren();
  const focused = document.activeElement;
  const inUse = [...region.querySelectorAll("form")].filter(isInUse);
  morph(region, next);
  // When the elements around a form are replaced, the new form is blank. Put the old one back.
  for (const form of inUse.filter((form) => !form.isConnected)) {
    const forms = [...region.querySelectorAll("form")];
    forms.find((other) => identity(other) === identity(form))?.replaceWith(form);
  }
  if (document.activeElement !== focused) focused.focus({ preventScroll: true });
}

function isInUse(form) {
  const fields = [...form.querySelectorAll('textarea, input:not([type="hidden"], [type="checkbox"])')];
  return fields.some((field) => field.value || field === document.activeElement);
}

// Changes only what differs, so that focus, scrolling and typed text stay.
function morph(old, next) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== next.nodeValue) old.nodeValue = next.nodeValue;
    return;
  }
  // A refused field's text and error came with the POST, and the refreshed page has neither.
  if (old.hasAttribute("data-refused")) return;
  for (const name of new Set([...old.getAttributeNames(), ...next.getAttributeNames()])) {
    const value = next.getAttribute(name);
    if (KEPT.includes(name) || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  morphChildren(old, next);
}

function morphChildren(old, next) {
  let child = old.firstChild;
  for (const wanted of [...next.childNodes]) {
    const same = twinOf(wanted, child);
    if (same) {
      // Dropping what lies before it, not moving it, is what keeps its focus.
      while (child !== same) child = drop(child);
      morph(same, wanted);
      child = same.nextSibling;
    } else {
      old.insertBefore(wanted, child);
    }
  }
  while (child) child = drop(child);
}

function twinOf(wanted, first) {
  for (let node = first; node; node = node.nextSibling) {
    if (identity(node) === identity(wanted)) return node;
    // Only whitespace may be passed over on the way to an element without an id.
    if (!wanted.getAttribute?.("id") && (node.nodeType === Node.ELEMENT_NODE || !wanted.tagName)) break;
  }
  return null;
}

// A form is known by what it does: a button with the focus must never turn into another.
function identity(node) {
  const parts = [node.nodeName, node.getAttribute?.("id")];
  if (node.nodeName === "FORM") {
    const hidden = [...node.querySelectorAll('[type="hidden"]:not([name="_back"])')];
    parts.push(node.getAttribute("action"), ...hidden.map((input) => input.value));
  }
  return parts.join("\n");
}

function drop(node) {
  const following = node.nextSibling;
  node.remove();
  return following;
}
