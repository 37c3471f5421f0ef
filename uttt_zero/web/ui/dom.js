// Small helpers for the page. Text only ever enters it as text.

/** @param {string} selector @param {ParentNode} within */
export function all(selector, within = document) {
  return /** @type {HTMLElement[]} */ ([...within.querySelectorAll(selector)]);
}

/** @param {string} selector @param {ParentNode} within */
export function find(selector, within = document) {
  const [found] = all(selector, within);
  if (!found) throw new Error(`the page has no ${selector}`);
  return found;
}

/**
 * @template {Element} E
 * @param {E} node
 * @param {Record<string, string | number>} attributes
 * @param {(Node | string)[]} children
 */
function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, String(value));
  node.append(...children);
  return node;
}

/** @param {string} tag @param {Record<string, string | number>} attributes @param {(Node | string)[]} children */
export function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/** @param {string} tag @param {Record<string, string | number>} attributes @param {Node[]} children */
export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** Set a node's text only if it differs, so that a screen reader does not repeat it. */
export function setText(/** @type {Element} */ node, /** @type {string} */ text) {
  if (node.textContent !== text) node.textContent = text;
}

/** Enable or disable a button. Unlike `disabled`, this lets it keep the keyboard's focus. */
export function setEnabled(/** @type {string} */ selector, /** @type {boolean} */ isEnabled) {
  find(selector).ariaDisabled = String(!isEnabled);
}

/** Return an icon from the page's sprites. @param {string} name */
export const icon = (name) =>
  svg("svg", { class: "icon", "aria-hidden": "true" }, svg("use", { href: `#icon-${name}` }));

/** Find a form, whose groups of radio buttons can then be read by name. @param {string} selector */
export const findForm = (selector) => /** @type {HTMLFormElement} */ (find(selector));

/**
 * Make a change, and focus `heir` if the change hides or removes the focused element.
 * @param {HTMLElement} heir @param {() => void} change
 */
export function keepingFocus(heir, change) {
  const holder = /** @type {HTMLElement} */ (document.activeElement);
  change();
  if (holder !== document.body && !holder.checkVisibility()) heir.focus({ preventScroll: true });
}

/**
 * Give a list this many items, and keep those that it has, with their focus.
 * @param {Element} list @param {number} count @param {(index: number) => Element} create
 */
export function resize(list, count, create) {
  while (list.children.length > count) list.lastElementChild?.remove();
  while (list.children.length < count) list.append(create(list.children.length));
  return /** @type {HTMLElement[]} */ ([...list.children]);
}
