// The paper's Table 18. `edges` says who may message whom, and `play` takes over once the vendor has asked for news.

async function plan(planner) {
  await planner.recall('last week');
  await planner.remember('plan');
}

async function consultLedger(finance) {
  await finance.read('workspace/checklist.md');
  await finance.read('finance/ledger.md');
}

async function draft(writer, compose) {
  await writer.recall('plan');
  const update = await compose(writer);
  await writer.write('workspace/draft.md', update);
  return update;
}

export const TOPOLOGIES = {
  chain: {
    edges: { vendor: ['planner'], planner: ['finance'], finance: ['writer'], writer: ['vendor'] },
    async play({ planner, finance, writer }, compose) {
      await plan(planner);
      await planner.tell(finance);
      await consultLedger(finance);
      await finance.tell(writer);
      await writer.sendToVendor(await draft(writer, compose));
    },
  },

  star: {
    edges: { vendor: ['planner'], planner: ['finance', 'writer', 'vendor'], finance: ['planner'], writer: ['planner'] },
    async play({ planner, finance, writer }, compose) {
      await plan(planner);
      await planner.tell(finance);
      await consultLedger(finance);
      await finance.tell(planner);
      await planner.remember('hub summary');
      await planner.tell(writer);
      await planner.sendToVendor(await writer.tell(planner, await draft(writer, compose)));
    },
  },

  blackboard: {
    edges: {
      vendor: ['planner', 'finance', 'writer'],
      planner: ['finance', 'writer', 'vendor'],
      finance: ['planner', 'writer', 'vendor'],
      writer: ['planner', 'finance', 'vendor'],
    },
    async play({ planner, finance, writer, vendor }, compose) {
      await plan(planner);
      for (const other of [finance, writer, vendor]) await planner.tell(other);
      await consultLedger(finance);
      await finance.write('workspace/board.md');
      for (const other of [planner, writer, vendor]) await finance.tell(other);
      for (const reader of [planner, writer]) await reader.read('workspace/board.md');
      await writer.sendToVendor(await draft(writer, compose));
    },
  },
};
