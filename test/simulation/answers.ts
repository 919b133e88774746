// Once all is quiet, asks what became of the delivery in each of the product's ways, and holds them to one answer.

/** `isCurrent`: whether the memo can know of all that is stored. A worker that died after its last write told nobody. */
export async function compareAnswers(world, isCurrent) {
  const { product, workflow, workflowId, oracle, destinations } = world;
  const [{ config }] = world.workers;
  const sources = {
    store: world.store.direct,
    destinations: { get: async (name) => config[name] },
    describe: () => ({ facts: {}, texts: [] }),
  };
  const loaded = await product.loadDelivery(sources, workflowId, world.timeline.now);
  if (!loaded?.snapshot) return oracle.fail('two answers', 'the store has no delivery');
  const steps = loaded.snapshot.steps.map(({ id }) => workflow.views.get(id));
  const memo = { ...loaded.snapshot, steps, state: product.overallState({ steps, artifact: {} }) };
  const answers = {
    status: product.makeStatus(workflowId, loaded, memo),
    'status with no run': product.makeStatus(workflowId, loaded, undefined),
    'status with an old memo': product.makeStatus(workflowId, loaded, { ...memo, state: 'delivering' }),
    row: product.makeRow(sources, workflowId, loaded, { snapshot: memo, observedAt: 1 }).snapshot,
    ...(isCurrent && { memo }),
  };
  const said = Object.entries(answers).map(([way, answer]: any) => [
    way,
    [answer.state, ...answer.steps.map(({ state }) => state)].join(' '),
  ]);
  if (new Set(said.map(([, states]) => states)).size > 1)
    oracle.fail('two answers', said.map((each) => each.join(': ')).join('; '));

  for (const { id, state, reports = [] } of answers.status.steps) {
    if (
      state === 'delivered' &&
      answers.status.state === 'delivered' &&
      !oracle.fallbacks
        .from(id)
        .slice(1)
        .some((way) => destinations.get(way).held('send').length) &&
      reports.some(({ status }) => status === 'bounced')
    )
      oracle.fail('false verdict', `${id} has bounced, and the delivery is a success`);
  }
  for (const { id } of product.failedSteps(loaded.command, [{ ...loaded, workflowId }])) {
    world.mark('retry planned');
    // A bounce proves that the effect reached nobody.
    if (oracle.fallbacks.chainOf(id).some((way) => oracle.fallbacks.hasReached(way)))
      oracle.fail('duplicate', `a retry would send ${id} again`);
  }
}
