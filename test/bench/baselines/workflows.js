const { proxyActivities } = require('@temporalio/workflow');

const { render, post } = proxyActivities({ startToCloseTimeout: '1m' });

/** The whole of the bare baseline's workflow: no journal, no status, default retries. */
exports.plainDelivery = async (data) => post(await render(data));
