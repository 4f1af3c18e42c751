// Every element is built here, from nodes and text. Nothing is ever parsed as markup.

/** @typedef {Record<string, string | number>} Attributes */
/** @typedef {Node | string} Child */

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}

/** @type {(tag: string, attributes?: Attributes, ...children: Child[]) => HTMLElement} */
const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

/** @type {(tag: string, attributes?: Attributes, ...children: Child[]) => SVGElement} */
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);

/** @type {(id: string) => HTMLElement} */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @type {(id: string) => HTMLInputElement} */
const control = (id) => /** @type {HTMLInputElement} */ (byId(id));

/** @type {(attributes: Attributes, action: () => void, ...children: Child[]) => HTMLElement} */
function button(attributes, action, ...children) {
  const element = html('button', { type: 'button', ...attributes }, ...children);
  element.addEventListener('click', action);
  return element;
}

/**
 * Makes an element that is no button answer to a click and to the keyboard. enableArrowKeys() gives it the focus.
 * @template {HTMLElement | SVGElement} E
 * @param {E} element
 * @param {() => void} action
 */
function activated(element, action) {
  element.tabIndex = -1;
  element.onclick = action;
  element.onkeydown = (event) => {
    if (event.key !== 'Enter' && event.key !== ' ') return;
    event.preventDefault();
    action();
  };
  return element;
}

/** @type {(headings: string[], bodies: HTMLElement[]) => HTMLElement} */
const table = (headings, bodies) =>
  html('table', {}, html('thead', {}, html('tr', {}, ...headings.map((text) => html('th', {}, text)))), ...bodies);

/** @type {(text: string) => HTMLElement} */
const emptyNote = (text) => html('p', { class: 'empty' }, text);

/** @type {(tone: string, text: string) => HTMLElement} */
const tag = (tone, text) => html('span', { class: `tag ${tone}` }, text);

/** @type {(owner: string) => string} */
const ownerTone = (owner) => `owner-${Math.max(owners.indexOf(owner), 0) % 5}`;

/** @type {(label: string[]) => HTMLElement[]} */
const ownerTags = (label) => label.map((owner) => tag(ownerTone(owner), owner));

/** @type {(number: number) => string} */
const figure = new Intl.NumberFormat('en', { maximumFractionDigits: 2 }).format;

/** @type {(count: number, noun: string) => string} */
const counted = (count, noun) => `${figure(count)} ${noun}${count === 1 ? '' : 's'}`;

/** @type {(at: number) => string} */
const dateTime = (at) => new Date(at).toISOString().slice(0, 19).replace('T', ' ');
