// The state of the page, which is kept in the URL's fragment: `#owner=finance&outcome=refused`, or `#134` for a record.

/** @typedef {Record<string, string | string[]>} ViewChanges An empty value removes its key. */

function parseFragment() {
  const fragment = location.hash.slice(1);
  return new URLSearchParams(/^\d+$/.test(fragment) ? { record: fragment } : fragment);
}

let view = parseFragment();

/** The text field that made the current history entry. Further typing in it replaces that entry. */
let editedField = '';

/** @type {(key: string) => string} */
const getViewValue = (key) => view.get(key) ?? '';

/** Equal for two views that show the same records. */
function getFilterKey() {
  const filters = new URLSearchParams(view);
  filters.delete('page');
  filters.delete('record');
  return filters.toString();
}

/**
 * @param {ViewChanges} changes
 * @param {string} textField the id of the field being typed in, if any
 */
function updateView(changes, textField = '') {
  const previous = view.toString();
  for (const [key, values] of Object.entries(changes)) {
    view.delete(key);
    for (const value of [values].flat().filter(Boolean)) view.append(key, value);
  }
  if (view.toString() !== previous) {
    const fragment = `#${view.toString().replace(/^record=(\d+)$/, '$1')}`;
    if (textField && textField === editedField) history.replaceState(null, '', fragment);
    else history.pushState(null, '', fragment);
    editedField = textField;
  }
  refresh();
}

/** @type {(changes: ViewChanges, textField?: string) => void} */
function updateFilter(changes, textField) {
  updateView({ ...changes, page: '', record: '' }, textField);
  if (getFilterKey()) scrollToResults();
}

/** Removes every filter, and then applies `changes`. @param {ViewChanges} changes */
function replaceFilter(changes) {
  updateFilter({ ...Object.fromEntries([...view.keys()].map((key) => [key, ''])), ...changes });
}

function loadView() {
  view = parseFragment();
  editedField = '';
  refresh();
  if (getFilterKey() && !view.has('record')) scrollToResults();
}
