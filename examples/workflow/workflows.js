// A service's own workflow, which sends a letter as one of its steps.
const { startDelivery } = require('z29c/workflow');

exports.renew = async function renew({ subject, key, destination, taskQueue, wait }) {
  const data = { title: 'Renewal notice', body: 'It renews on 1 January.' };
  const delivery = await startDelivery(
    { subject, key, document: { template: 'letter', data }, deliveries: [{ destination }] },
    { taskQueue },
  );
  const state = wait ? (await delivery.result()).state : undefined;
  return { workflowId: delivery.workflowId, alreadyStarted: delivery.alreadyStarted, state };
};
