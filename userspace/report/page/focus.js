// Keyboard focus. An element's `data-key` identifies it across redraws, and `data-region` marks its container.

/** @type {(key: string) => HTMLElement | null} */
const findByKey = (key) => document.querySelector(`[data-key="${CSS.escape(key)}"]`);

/** Calls `redraw`. If that removes the focused element, focuses its replacement. @param {() => void} redraw */
function preserveFocus(redraw) {
  const focused = document.activeElement;
  const region = focused?.closest('[data-region]');
  redraw();
  if (!focused || (focused.isConnected && focused.checkVisibility())) return;
  if (document.activeElement !== focused && document.activeElement !== document.body) return;
  const key = focused.getAttribute('data-key');
  const replacement = (key && findByKey(key)) || region?.querySelector('[tabindex="0"], button') || byId('search');
  /** @type {HTMLElement} */ (replacement).focus({ preventScroll: true });
}

/**
 * Makes `item` the only item of `container` that Tab stops at.
 * @type {(container: Element, item: Element | null) => void}
 */
function setTabStop(container, item) {
  container.querySelector('[tabindex="0"]')?.setAttribute('tabindex', '-1');
  item?.setAttribute('tabindex', '0');
}

/** Moves the focus among the items of `container` with the arrow keys, Home and End. @param {HTMLElement} container */
function enableArrowKeys(container) {
  container.addEventListener('focusin', ({ target }) => {
    if (target instanceof Element && target.hasAttribute('tabindex')) setTabStop(container, target);
  });
  container.addEventListener('keydown', (event) => {
    const items = /** @type {HTMLElement[]} */ ([...container.querySelectorAll('[tabindex]')]);
    const index = items.findIndex((item) => item === event.target);
    /** @type {Record<string, number | undefined>} */
    const targets = {
      ArrowDown: index + 1,
      ArrowRight: index + 1,
      ArrowUp: index - 1,
      ArrowLeft: index - 1,
      Home: 0,
      End: items.length - 1,
    };
    const targetIndex = targets[event.key];
    if (index < 0 || targetIndex === undefined || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    items[targetIndex]?.focus();
  });
}
