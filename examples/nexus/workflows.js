// A workflow of a service with a namespace of its own. The endpoint decides for which subject it sends.
const { startDelivery } = require('z29c/workflow');

exports.renew = async function renew(key, data) {
  const command = {
    subject: 'acme',
    key,
    document: { template: 'letter', data },
    deliveries: [{ destination: 'opaque' }],
  };
  const delivery = await startDelivery(command, { endpoint: 'z29c-billing' });
  const { state } = await delivery.result();
  return { alreadyStarted: delivery.alreadyStarted, state };
};
