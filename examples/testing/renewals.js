// The service that the tests beside it try.
exports.sendRenewal = async function sendRenewal(client, { contract, email }) {
  const result = await client.submit({
    subject: 'acme',
    key: `renewal-${contract}`,
    document: {
      template: 'letter',
      data: { title: 'Renewal notice', body: `${contract} renews in January.` },
    },
    deliveries: [
      { destination: 'archive' },
      { destination: 'mail', params: { to: [email], subject: 'Your renewal', text: 'It is attached.' } },
    ],
  });
  if (!('workflowId' in result)) throw new Error(`Not recorded: ${result.status}`);
  return client.wait(result.workflowId);
};
