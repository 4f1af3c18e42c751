// The panel of the open record: its reason, its cause chain and its fields.

/** @type {Record<string, string>} By the `stops` of a step. */
const STOP_TEXTS = {
  'other-user': "It came from another user's records, which root can follow.",
  withheld: 'You are not cleared to see where it came from.',
  retired: 'What came before it may have been removed by retention.',
};

const INTERNAL_FIELDS = new Set(['at', 'edges', 'chain']);

/** The `record` of the view that the panel shows. */
let drawnRecord = '';

/** @type {(id: number) => HTMLElement} */
const createRecordLink = (id) =>
  button({ class: 'link' }, () => updateView({ record: String(id), page: '' }), `#${id}`);

/** @type {(entry: Entry) => Child[]} */
function describeStep(entry) {
  const server = html('b', {}, entry.server);
  const conversation = html('b', {}, entry.conversation);
  if (entry.kind === 'launch' && entry.verdict === 'allowed')
    return ['The server ', server, ' started with ', ...ownerTags(entry.label)];
  const tool = entry.tools.length === 1 ? ['in ', html('code', {}, entry.tools[0])] : [];
  if (entry.kind !== 'raise') return [server, ' ', ...createEventText(entry), ...tool];
  const gained = [' gained ', ...ownerTags(entry.object_label)];
  if (entry.operation === 'conversation')
    return ['The conversation ', conversation, ...gained, 'from the server ', server];
  return ['The server ', server, ...gained, ...(entry.object ? ['by that access'] : ['from ', conversation])];
}

/** @type {(step: ChainStep, entry: Entry) => HTMLElement} */
function createStep({ causes, stops }, entry) {
  const origin = causes.length > 0 ? ` · from ${causes.map((id) => `#${id}`).join(', ')}` : '';
  return html(
    'li',
    { class: entry.outcome, 'data-id': entry.id },
    stops ? html('p', { class: 'stop' }, STOP_TEXTS[stops] ?? stops) : '',
    html('p', {}, ...describeStep(entry), entry.outcome === 'allowed' ? '' : tag(entry.outcome, entry.outcome)),
    html('p', { class: 'muted' }, createRecordLink(entry.id), `${dateTime(entry.at)} · ${formatActor(entry)}${origin}`),
  );
}

/** @type {(entry: Entry) => Child[]} */
function createChain(entry) {
  const command = html('code', {}, `papc audit why ${entry.id}`);
  if (entry.chain === null) return [html('p', { class: 'muted' }, 'To trace its label, run ', command, '.')];
  const steps = report.chains[entry.chain];
  const heading = html('h3', {}, 'Cause');
  if (steps.length === 1 && !steps[0].stops)
    return [heading, html('p', { class: 'muted' }, 'No label from an earlier record played a part.')];
  const list = html('ol', { id: 'chain' });
  for (const step of steps) list.append(createStep(step, (step !== steps.at(-1) && findEntry(step.id)) || entry));
  return [heading, html('p', { class: 'muted' }, 'Oldest first, as in ', command, '.'), list];
}

/** Lists the other records of a quarantined message, and so who reviewed it. @type {(entry: Entry) => Child[]} */
function createQuarantineHistory({ id, quarantine }) {
  const related = quarantine ? entries.filter((other) => other.quarantine === quarantine && other.id !== id) : [];
  if (related.length === 0) return [];
  const list = html('ul', { id: 'quarantine-history' });
  for (const other of related) {
    const text = other.kind === 'review' ? `${other.operation} ${other.reason}` : other.outcome;
    list.append(html('li', {}, createRecordLink(other.id), `${dateTime(other.at)} · ${text}`));
  }
  return [html('h3', {}, `Quarantine entry ${quarantine}`), list];
}

/** Lists every field that is set. @param {Entry} entry */
function createFieldList(entry) {
  const list = html('dl');
  for (const [field, value] of Object.entries(entry)) {
    const parts = [value].flat().filter((part) => part !== '' && part !== false && (part !== 0 || field === 'uid'));
    if (parts.length === 0 || INTERNAL_FIELDS.has(field)) continue;
    const isLink = field === 'parents' || field === 'calls';
    const content = isLink ? parts.map((id) => createRecordLink(Number(id))) : [parts.join(', ')];
    list.append(html('dt', {}, field), html('dd', {}, ...content));
  }
  return list;
}

/** @type {(entry: Entry) => Child[]} */
function createDetail(entry) {
  const reason = describeReason(entry);
  const summary = html(
    'div',
    {},
    html('p', {}, ...createEventText(entry)),
    html('div', { class: 'muted' }, `${dateTime(entry.at)} · ${formatActor(entry)}`),
    reason && html('p', { id: 'reason', class: entry.outcome }, reason),
    ...createChain(entry),
    ...createQuarantineHistory(entry),
  );
  return [summary, html('div', {}, html('h3', {}, 'Fields'), createFieldList(entry))];
}

function closeDetail() {
  updateView({ record: '', page: formatPage(drawnPage) });
}

function drawDetail() {
  const record = getViewValue('record');
  if (record === drawnRecord) return;
  const previousRow = findByKey(`record-${drawnRecord}`);
  const panel = byId('detail');
  const hadFocus = panel.contains(document.activeElement);
  drawnRecord = record;
  panel.hidden = !record;
  if (!record) {
    if (hadFocus) previousRow?.focus();
    return;
  }
  const entry = findEntry(Number(record));
  const absent = `This report has no record #${record}: it is outside the period, was removed, or is another user's.`;
  byId('detail-title').replaceChildren(`Record #${record} `, entry ? tag(entry.outcome, entry.outcome) : '');
  byId('detail-body').replaceChildren(...(entry ? createDetail(entry) : [html('p', {}, absent)]));
  panel.scrollTop = 0;
  panel.focus({ preventScroll: true });
  findByKey(`record-${record}`)?.scrollIntoView({ block: 'nearest' });
}

function setUpDetail() {
  byId('detail-close').addEventListener('click', closeDetail);
  document.addEventListener('keydown', (event) => {
    if (event.key === 'Escape' && drawnRecord) closeDetail();
  });
}
