// Which records are shown, and the controls that choose them.

const NAME_FILTERS = /** @type {const} */ (['principal', 'conversation', 'server']);
const LIST_FILTERS = ['owner', 'user', ...NAME_FILTERS];
const TEXT_FILTERS = ['search', 'from', 'to'];

/** The records that pass every filter but two: the outcome's, whose buttons count them, and the routine records'. */
function entriesInScope() {
  const [owner, user] = ['owner', 'user'].map(getViewValue);
  const { start, end } = getTimeRange();

  /** @type {((entry: Entry) => boolean)[]} */
  const tests = [(entry) => entry.at >= start && entry.at < end];
  for (const field of NAME_FILTERS) {
    const name = getViewValue(field);
    if (name) tests.push((entry) => entry[field] === name);
  }
  if (user) tests.push((entry) => String(entry.uid) === user);
  if (owner) tests.push((entry) => OWNER_FIELDS.some((field) => entry[field].includes(owner)));
  tests.push(...view.getAll('part').map((part) => parseSelection(part).matches));
  tests.push(...compileSearch(getViewValue('search')));
  return entries.filter((entry) => tests.every((test) => test(entry)));
}

/** A search covers routine records, since it is for a particular one. */
const isSearching = () => getViewValue('search').trim() !== '';
const includesRoutine = () => view.has('routine') || isSearching();

/** `countable` is what the outcome buttons count, and `shown` those of the selected outcomes. */
function applyFilter() {
  const inScope = entriesInScope();
  const outcomes = view.getAll('outcome');
  const countable = includesRoutine() ? inScope : inScope.filter((entry) => !isRoutine(entry));
  const shown = outcomes.length === 0 ? countable : countable.filter((entry) => outcomes.includes(entry.outcome));
  // Every routine record is an allowed one.
  const hiddenCount = outcomes.length === 0 || outcomes.includes('allowed') ? inScope.length - countable.length : 0;
  return { countable, shown, hiddenCount };
}

function drawControls() {
  for (const id of LIST_FILTERS) {
    const value = getViewValue(id);
    control(id).value = value;
    // The address may come from another report.
    if (control(id).value !== value) byId(id).append(new Option(value, value, false, true));
    byId(id).classList.toggle('active', value !== '');
  }
  byId('user').hidden = !hasSeveralUsers && !view.has('user');
  for (const id of TEXT_FILTERS) {
    if (control(id).value !== getViewValue(id)) control(id).value = getViewValue(id);
  }
  control('routine').checked = includesRoutine();
  control('routine').disabled = isSearching();
  drawTimeErrors();
}

/** @param {ReturnType<typeof applyFilter>} result */
function drawFilter({ countable, shown, hiddenCount }) {
  drawControls();
  const outcomes = view.getAll('outcome');
  for (const outcome of OUTCOMES) {
    const toggle = byId(`outcome-${outcome}`);
    const count = countable.reduce((sum, entry) => sum + Number(entry.outcome === outcome), 0);
    toggle.setAttribute('aria-pressed', String(outcomes.includes(outcome)));
    toggle.replaceChildren(html('b', {}, figure(count)), ` ${outcome}`);
  }
  const hidden = hiddenCount > 0 ? `, and ${figure(hiddenCount)} routine hidden` : '';
  byId('status').textContent = `${figure(shown.length)} of ${counted(entries.length, 'record')} shown${hidden}`;

  /** @type {(key: string, value: string, text: string) => HTMLElement} */
  const chip = (key, value, text) =>
    button({ title: `Remove the filter: ${text}` }, () => toggleFilterValue(key, value), `× ${text}`);
  const buttonless = outcomes.filter((name) => !OUTCOMES.some((outcome) => outcome === name));
  byId('selections').replaceChildren(
    ...view.getAll('part').map((part) => chip('part', part, parseSelection(part).name)),
    ...buttonless.map((name) => chip('outcome', name, name)),
  );
}

/** @type {(key: string, value: string) => void} */
function toggleFilterValue(key, value) {
  const values = new Set(view.getAll(key));
  if (!values.delete(value)) values.add(value);
  updateFilter({ [key]: [...values] });
}

function setUpFilter() {
  for (const owner of owners) byId('owner').append(new Option(owner, owner));
  for (const uid of userIds) byId('user').append(new Option(`user ${uid}`, String(uid)));
  for (const field of NAME_FILTERS) {
    for (const name of distinctNames((entry) => entry[field])) byId(field).append(new Option(name, name));
  }
  for (const outcome of OUTCOMES) {
    const toggle = () => toggleFilterValue('outcome', outcome);
    byId('outcomes').append(button({ id: `outcome-${outcome}`, class: outcome }, toggle));
  }
  for (const id of LIST_FILTERS) byId(id).addEventListener('input', () => updateFilter({ [id]: control(id).value }));
  for (const id of TEXT_FILTERS)
    byId(id).addEventListener('input', () => updateFilter({ [id]: control(id).value }, id));
  byId('routine').addEventListener('input', () => updateFilter({ routine: control('routine').checked ? '1' : '' }));
  byId('reset').addEventListener('click', () => replaceFilter({}));
}
