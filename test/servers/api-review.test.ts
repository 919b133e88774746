// Reviews and withdrawals through the HTTP API. Each reply is lost after the real server has acted.
import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ListObjectVersionsCommand } from '@aws-sdk/client-s3';
import { bucketClient } from '../../config/s3-bucket';
import { digestOfBytes } from '../../protocol/identity';
import { createGatewayWorld, letterTo, openGateway } from '../support/gateway';
import { useClosing } from '../support/stand-ins/serving';
import { eventually } from '../support/waiting';
import { mailpitRig } from './mailpit';
import { openSshRig } from './openssh';
import { useSeaweedFs } from './seaweedfs';

const seaweed = useSeaweedFs();
const closing = useClosing();

/** With neither look-up nor dedupe, only a person can settle a lost reply. */
const WITHDRAW_ONLY = { withdraw: {} };

/** Sends a letter whose reply is lost, and returns once the API shows its review. */
async function inReview(rig, contract?: object) {
  const world = await createGatewayWorld();
  world.configure((config) => {
    config.destinations = { partner: { ...rig.settings, contract, subjects: [world.subject] } };
  });
  const gateway = await openGateway(world);
  await closing({ close: () => gateway.stop().then(world.close) });
  await world.startWorker();

  const lost = rig.loseReply();
  const body = letterTo('partner', undefined, {
    deliveries: [{ destination: 'partner', params: rig.params }],
  });
  const submit = () => gateway.call('POST /v1/deliveries', { as: 'sender', key: 'letter', body });
  const path = `/v1/deliveries/${(await submit()).json.workflowId}`;
  const until = (holds: (status) => boolean) =>
    eventually(async () => {
      const { json } = await gateway.call(`GET ${path}`);
      return holds(json) && json;
    });
  const status = await until(({ state }) => state === 'needs-review');
  const digestsHeld = async () => (await rig.held()).map(({ bytes }) => digestOfBytes(bytes));
  const { digest } = status.artifact;
  expect([lost(), status.steps[0].state, await digestsHeld()]).toEqual([true, 'outcome-unknown', [digest]]);

  /** Another subject cannot take the action. The reviewer takes it twice, as after a lost answer. */
  async function act(seen, action: string, fields?: object) {
    const { key, author, ...decision } = world.action(seen, action, fields);
    const call = (as) => gateway.call(`POST ${path}/actions`, { as, key, body: decision });
    expect((await call('stranger')).status).toBe(404);
    const verdict = await eventually(async () => {
      const { json } = await call('reviewer');
      return json.status !== 'pending' && json;
    });
    expect([verdict, (await call('reviewer')).json]).toMatchObject([
      { status: 'applied' },
      { status: 'already-applied' },
    ]);
  }
  return { status, digest, digestsHeld, submit, until, act };
}

/** The reviewer finds the document, withdraws it, and finds it gone. Neither step is repeated meanwhile. */
async function reviewAndWithdraw(rig, loseRemoval: () => () => boolean, meanwhile = (_name: string) => {}) {
  const { status, digest, digestsHeld, submit, until, act } = await inReview(rig, WITHDRAW_ONLY);
  const [{ filename }] = await rig.held();
  await act(status, 'attach-receipt', { reference: filename });
  const delivered = await until(({ state }) => state === 'delivered');
  expect(delivered.steps[0]).toMatchObject({ attempts: 1, receipt: { via: 'manual' } });
  expect([(await submit()).status, await digestsHeld()]).toEqual([200, [digest]]);

  const lost = loseRemoval();
  await act(delivered, 'withdraw');
  const inDoubt = await until(({ state }) => state === 'needs-review');
  expect([lost(), inDoubt.steps[0].withdrawal.state, await digestsHeld()]).toEqual([
    true,
    'outcome-unknown',
    [],
  ]);

  meanwhile(filename);
  await act(inDoubt, 'attach-receipt');
  const withdrawn = await until(({ state }) => state === 'withdrawn');
  expect(withdrawn.steps[0].withdrawal).toMatchObject({ attempts: 1, receipt: { via: 'manual' } });
  return filename;
}

test('OpenSSH: a reviewed file is uploaded once and removed once', async () => {
  const rig = await closing(openSshRig());
  await reviewAndWithdraw(
    rig,
    () => rig.proxy.loseReply(() => rig.held().length === 0),
    // A second removal would take this file too.
    (name) => writeFileSync(join(rig.inbox, name), 'the partner’s own'),
  );
  expect(readdirSync(rig.inbox)).toHaveLength(1);
  expect(rig.held()[0].bytes.toString()).toBe('the partner’s own');
});

test('SeaweedFS: a reviewed object is put once and deleted once', async () => {
  const rig = await closing(seaweed.destinationRig());
  const filename = await reviewAndWithdraw(rig, () =>
    rig.proxy.loseReply(
      ({ request, text }) => request.startsWith('DELETE ') && text.startsWith('HTTP/1.1 204'),
    ),
  );
  // The bucket keeps a version for each put, and a marker for each deletion. The adapter's probe has its own name.
  const { endpoint, bucket: Bucket, prefix, accessKeyId, secretAccessKey } = rig.place;
  const client = bucketClient({ endpoint, bucket: Bucket, prefix: '', accessKeyId, secretAccessKey }, {});
  const { Versions, DeleteMarkers } = await client.send(
    new ListObjectVersionsCommand({ Bucket, Prefix: prefix + filename }),
  );
  client.destroy();
  expect([Versions?.length, DeleteMarkers?.length]).toEqual([1, 1]);
});

test('Mailpit: a message that the reviewer finds is not sent again', async () => {
  const rig = await closing(mailpitRig());
  const { status, digest, digestsHeld, submit, until, act } = await inReview(rig);
  const [{ messageId }] = await rig.messages();
  expect(messageId).toContain(status.steps[0].effectKey);
  await act(status, 'attach-receipt', { reference: messageId });
  await until(({ state }) => state === 'delivered');
  expect([(await submit()).status, await digestsHeld()]).toEqual([200, [digest]]);
});

test('Mailpit: a duplicate that the reviewer accepts is exactly one more message', async () => {
  const rig = await closing(mailpitRig());
  const { status, digest, digestsHeld, until, act } = await inReview(rig);
  await act(status, 'authorize-duplicate');
  await until(({ state }) => state === 'delivered');
  expect(await digestsHeld()).toEqual([digest, digest]);
  expect(new Set((await rig.messages()).map(({ messageId }) => messageId)).size).toBe(2);
});
