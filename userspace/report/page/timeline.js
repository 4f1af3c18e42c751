// Calls, each with its kernel flows under it, a page at a time.

/** @typedef {{head: Entry, isHeadShown: boolean, children: Entry[]}} Episode */

const EPISODES_PER_PAGE = 50;
const CHILDREN_AT_FIRST = 8;
const CHILDREN_PER_STEP = 200;

/** @type {Episode[]} */
let timelineEpisodes = [];
let hiddenRoutineCount = 0;
let drawnPage = -1;

const callsById = new Map(entries.filter((entry) => entry.kind === 'call').map((call) => [call.id, call]));

/** @param {Entry} entry */
function isRoutine(entry) {
  if (entry.outcome !== 'allowed' || entry.items.length > 0 || entry.edges.length > 0) return false;
  if (entry.kind === 'call')
    return /^(initialize|ping|server\/discover|notifications\/.*|.*\/list)$/.test(entry.operation);
  return entry.kind === 'launch' || entry.kind === 'exit' || (entry.kind === 'result' && entry.operation !== 'error');
}

/**
 * A record with several calls in flight goes under the latest. A call is shown with its records, even if it does not
 * pass the filter itself.
 * @param {Entry[]} shown
 */
function episodesOf(shown) {
  /** @type {Map<Entry, Episode>} */
  const episodes = new Map();
  for (const entry of shown) {
    const head = callsById.get(entry.calls.at(-1) ?? 0) ?? entry;
    const episode = findOrAdd(episodes, head, () => ({ head, isHeadShown: false, children: [] }));
    if (head !== entry) episode.children.push(entry);
    else episode.isHeadShown = true;
  }
  return [...episodes.values()].sort((a, b) => b.head.id - a.head.id);
}

/** A verb, what it acted on, and remarks. @param {Entry} entry */
function wordsFor(entry) {
  const { kind, operation, object, count } = entry;
  const destination = entry.recipient || entry.target;
  const remarks = [
    destination && `→ ${destination}`,
    entry.process && `by ${entry.process} (${entry.pid})`,
    count > 1 && kind !== 'gap' && `× ${figure(count)}`,
    entry.items.length > 0 && `(items: ${entry.items.join(', ')})`,
    kind === 'flow' && entry.calls.length > 1 && `(${entry.calls.length} calls in flight)`,
  ];
  const remark = remarks.filter(Boolean).join(' ');
  if (kind === 'gap') return ['gap', '', `${counted(count, operation === 'records' ? 'record' : 'flow')} not recorded`];
  if (kind === 'raise') return [`raise the ${operation} by`, '', ''];
  if (kind === 'flow') return [operation, object, remark];
  return [kind, operation === 'tools/call' ? object : `${operation} ${object}`.trim(), remark];
}

/** @type {(entry: Entry) => Child[]} */
function createEventText(entry) {
  const [verb, object, remark] = wordsFor(entry);
  const source = [html('code', {}, entry.source), ...ownerTags(entry.source_label), ' to '];
  return [
    html('span', { class: 'verb' }, verb),
    ...(entry.source ? source : []),
    html('code', {}, object),
    ...ownerTags(entry.object_label),
    html('span', { class: 'muted' }, ` ${remark} `),
    ...ownerTags(entry.item_owners.filter((owner) => !entry.object_label.includes(owner))),
  ];
}

/** @param {Entry} entry */
function formatActor({ uid, conversation, principal, server }) {
  return [hasSeveralUsers && `user ${uid}`, conversation, principal, server].filter(Boolean).join(' / ');
}

/** @type {(entry: Entry, isChild: boolean) => HTMLElement} */
function recordRow(entry, isChild) {
  const row = html(
    'tr',
    { class: isChild ? 'record child' : 'record', 'data-key': `record-${entry.id}` },
    html('td', { class: 'whole muted' }, isChild ? '' : entry.time.slice(0, 23).replace('T', ' ')),
    html('td', {}, isChild ? '' : formatActor(entry)),
    html('td', { class: 'what' }, ...createEventText(entry)),
    html('td', {}, ...ownerTags(entry.label)),
    html(
      'td',
      {},
      entry.outcome === 'allowed' ? '' : tag(entry.outcome, entry.outcome),
      entry.outcome === 'allowed' && entry.cascade_depth > 0 ? tag('exposed', 'cascade') : '',
      entry.would ? `would ${entry.would}: ${entry.reason}` : entry.reason,
    ),
  );
  return activated(row, () => updateView({ record: String(entry.id), page: formatPage(drawnPage) }));
}

/** @param {Episode} episode */
function drawEpisode({ head, isHeadShown, children }) {
  const outcome = children.reduce((worst, child) => worse(worst, child.outcome), head.outcome);
  const body = html('tbody', { class: outcome }, recordRow(head, false));
  body.firstElementChild?.classList.toggle('context', !isHeadShown);
  const openId = Number(getViewValue('record'));

  /** @type {(waiting: Entry[], room: number) => void} */
  const reveal = (waiting, room) => {
    // A refusal must not wait behind thousands of reads.
    const notable = waiting.filter((child) => child.outcome !== 'allowed');
    notable.unshift(...waiting.filter((child) => child.id === openId));
    const chosen = new Set([...new Set([...notable.slice(0, room), ...waiting.slice(0, room)])].slice(0, room));
    body.append(...waiting.filter((child) => chosen.has(child)).map((child) => recordRow(child, true)));
    const rest = waiting.filter((child) => !chosen.has(child));
    if (rest.length === 0) return;
    const more = html('td', { class: 'what link', colspan: 3 }, `${figure(rest.length)} more`);
    const row = body.appendChild(html('tr', { class: 'more' }, html('td', { colspan: 2 }), more));
    activated(row, () => {
      reveal(rest, CHILDREN_PER_STEP);
      /** @type {HTMLElement} */ (row.nextElementSibling).focus();
      row.remove();
    });
  };
  reveal(children, CHILDREN_AT_FIRST);
  return body;
}

/** Page numbers start at 1 in the address, and the first is left out. @type {(pageIndex: number) => string} */
const formatPage = (pageIndex) => (pageIndex > 0 ? String(pageIndex + 1) : '');

/** @type {(shown: Entry[], hiddenCount: number) => void} */
function setTimelineRecords(shown, hiddenCount) {
  timelineEpisodes = episodesOf(shown);
  hiddenRoutineCount = hiddenCount;
  drawnPage = -1;
}

function createEmptyTimeline() {
  if (hiddenRoutineCount === 0) return emptyNote('No records match.');
  const show = button({ class: 'link' }, () => updateFilter({ routine: '1' }), 'Show');
  return html('p', { class: 'empty' }, `Only routine records match: ${figure(hiddenRoutineCount)} hidden. `, show);
}

/** @type {(pageIndex: number, lastPageIndex: number) => void} */
function drawPager(pageIndex, lastPageIndex) {
  byId('pager').replaceChildren();
  if (lastPageIndex === 0) return;

  /** @type {(text: string, to: number) => HTMLElement} */
  const turn = (text, to) => {
    const isPossible = to >= 0 && to <= lastPageIndex && to !== pageIndex;
    const go = () => {
      if (!isPossible) return;
      updateView({ page: formatPage(to), record: '' });
      byId('histogram').scrollIntoView({ block: 'start' });
    };
    // A button with the `disabled` attribute would lose the focus.
    return button({ 'aria-disabled': String(!isPossible), 'data-key': `page-${text}` }, go, text);
  };
  byId('pager').append(
    html('span', { class: 'muted' }, `Page ${figure(pageIndex + 1)} of ${figure(lastPageIndex + 1)}`),
    turn('Newest', 0),
    turn('Newer', pageIndex - 1),
    turn('Older', pageIndex + 1),
    turn('Oldest', lastPageIndex),
  );
}

/** Draws the view's page, or else the one that has the open record. */
function drawTimeline() {
  const openId = Number(getViewValue('record'));
  /** @type {(episode: Episode) => boolean} */
  const hasOpenRecord = ({ head, children }) => head.id === openId || children.some((child) => child.id === openId);
  const openIndex = openId ? timelineEpisodes.findIndex(hasOpenRecord) : -1;
  const openPage = Math.floor(openIndex / EPISODES_PER_PAGE);
  const lastPageIndex = Math.max(Math.ceil(timelineEpisodes.length / EPISODES_PER_PAGE) - 1, 0);
  const requestedPage = parseInt(getViewValue('page'), 10) - 1;
  const pageIndex = Math.min(Math.max(Number.isNaN(requestedPage) ? openPage : requestedPage, 0), lastPageIndex);

  // Opening a record that is already drawn keeps the rows that were expanded.
  if (pageIndex !== drawnPage || (pageIndex === openPage && !findByKey(`record-${openId}`))) {
    drawnPage = pageIndex;
    const page = timelineEpisodes.slice(pageIndex * EPISODES_PER_PAGE, (pageIndex + 1) * EPISODES_PER_PAGE);
    const actor = `${hasSeveralUsers ? 'User / conversation' : 'Conversation'} / principal / server`;
    const headings = ['Time', actor, 'Event', 'Label held', 'Outcome'];
    byId('timeline').replaceChildren(page.length > 0 ? table(headings, page.map(drawEpisode)) : createEmptyTimeline());
    setTabStop(byId('timeline'), document.querySelector('.record'));
    drawPager(pageIndex, lastPageIndex);
  }
  document.querySelector('.record[aria-current]')?.removeAttribute('aria-current');
  findByKey(`record-${openId}`)?.setAttribute('aria-current', 'true');
}

/** Scrolls no further than is needed to show the first result. */
function scrollToResults() {
  const result = document.querySelector('#timeline .record:not(.context), #timeline .empty');
  result?.scrollIntoView({ block: 'nearest' });
}
