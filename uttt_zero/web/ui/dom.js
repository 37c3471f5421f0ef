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

/** Only if it differs, so that a screen reader does not hear it again. */
export function setText(/** @type {Element} */ node, /** @type {string} */ text) {
  if (node.textContent !== text) node.textContent = text;
}

/** Unlike `disabled`, this lets a button keep the keyboard's focus. */
export function setEnabled(/** @type {string} */ selector, /** @type {boolean} */ isEnabled) {
  find(selector).ariaDisabled = String(!isEnabled);
}

/** @param {string} selector @param {() => unknown} action */
export function onPress(selector, action) {
  const button = find(selector);
  button.addEventListener("click", () => button.ariaDisabled === "true" || action());
}

/** Empty text hides it. @param {string} selector @param {string} text */
export function showBanner(selector, text) {
  Object.assign(find(selector), { textContent: text, hidden: !text });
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
