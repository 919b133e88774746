// A service that sends a letter with the client library: node service.mjs SUBJECT KEY DESTINATION
import { RecordingUnknownError, Z29cClient } from 'z29c/client';

const [subject, key, destination] = process.argv.slice(2);
const data = {
  title: 'Renewal notice',
  date: '2026-12-01',
  recipient: 'Example Customer',
  body: 'It renews on 1 January.',
};
// With the config, a mistake in the command is refused before it can spend the key.
const client = Z29cClient.fromEnvironment({ config: process.env.Z29C_CONFIG });

try {
  // The key comes from your own records, such as an invoice's number, so that any rerun has the same one.
  const result = await client.submit({
    subject,
    key,
    document: { template: 'letter', data },
    deliveries: [{ destination }],
  });
  if (!('workflowId' in result)) throw new Error(`Not recorded: ${result.status}`);
  const { state, steps } = await client.wait(result.workflowId);
  console.log(result.status, result.workflowId, state, steps[0].receipt?.reference ?? steps[0].reason);
} catch (error) {
  if (!(error instanceof RecordingUnknownError)) throw error;
  console.error(`Temporal did not answer. Run this again with the key ${error.key}.`);
  process.exitCode = 4;
} finally {
  await client.close();
}
