// A service's own workflow, for the tests of z29c/workflow.
const { startDelivery } = require('z29c/workflow');

exports.send = async function send(command, options, waits) {
  const { alreadyStarted, result } = await startDelivery(command, options);
  return { alreadyStarted, state: waits ? (await result()).state : undefined };
};
