// Draws the page, and again whenever the view changes.

/** @type {{filterKey: string | undefined, shown: Entry[], graphWidth: number}} */
const drawnView = { filterKey: undefined, shown: [], graphWidth: 0 };

function redrawGraph() {
  drawnView.graphWidth = byId('graph').clientWidth;
  drawGraph(drawnView.shown, drawnView.graphWidth);
}

/** Keeps what is scrolled into view from going under the sticky filters. */
function updateScrollPadding() {
  document.documentElement.style.setProperty('--filters-height', `${byId('filters').offsetHeight}px`);
}

function refresh() {
  preserveFocus(() => {
    if (drawnView.filterKey !== getFilterKey()) {
      const result = applyFilter();
      drawnView.filterKey = getFilterKey();
      drawnView.shown = result.shown;
      drawFilter(result);
      updateScrollPadding();
      redrawGraph();
      drawHistogram(result.shown);
      setTimelineRecords(result.shown, result.hiddenCount);
    }
    drawTimeline();
    drawDetail();
  });
}

drawScope();
drawMeasures();
drawLegend();
drawQuarantine();
setUpFilter();
setUpDetail();
enableArrowKeys(byId('graph'));
enableArrowKeys(byId('timeline'));
window.addEventListener('popstate', loadView);
new ResizeObserver(() => {
  updateScrollPadding();
  if (byId('graph').clientWidth !== drawnView.graphWidth) requestAnimationFrame(() => preserveFocus(redrawGraph));
}).observe(byId('filters'));
loadView();
