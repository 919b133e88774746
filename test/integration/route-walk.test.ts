// Walks every route of the OpenAPI document with what belongs to one subject, as its owner and as another.
import { randomUUID } from 'node:crypto';
import { loadConfig } from '../../config/config';
import { digestOfBytes, effectKeyOf, workflowIdOf } from '../../protocol/identity';
import { sheetForm } from '../support/batches';
import { folderWith, templateFiles } from '../support/documents';
import { EVENT_SECRET, signed } from '../support/events';
import { accessRules, letterTo, useGateway } from '../support/gateway';
import { eventually } from '../support/waiting';

// Jest cannot load it, and nobody signs in here.
jest.mock('openid-client', () => ({}));

/** It is in everything of the owner's, and in no name that a request gives. */
const SECRET = 'Confidential';
const OTHERS_SECRET = `whsec_${'C'.repeat(32)}`;
const OURS = 'own-destination';
const NOTE = Buffer.from(`${SECRET} note`);

const ownTemplate = (name) => ({
  ...templateFiles(name, SECRET, {
    title: SECRET,
    type: 'object',
    properties: { title: { type: 'string', minLength: 1 }, number: { type: 'string' } },
  }),
  [`${name}/sample.json`]: JSON.stringify({ sample: SECRET }),
  [`${name}/messages/default.subject.liquid`]: SECRET,
  [`${name}/messages/default.text.liquid`]: SECRET,
});

const { world, gateway } = useGateway((config, sandbox, subject) => {
  const [owner, other] = [[subject], [`other-${subject}`]];
  const { opaque } = config.destinations;
  const [rule, ...rules] = accessRules(subject);
  config.access = [{ ...rule, operator: true }, ...rules];
  config.destinations = {
    shared: { ...opaque, subjects: 'all' },
    [OURS]: {
      ...opaque,
      subjects: owner,
      events: { secret: EVENT_SECRET, wait: '0s' },
      contract: { notes: SECRET },
    },
    theirs: { ...opaque, subjects: other, events: { secret: OTHERS_SECRET } },
  };
  config.templates = [
    { path: folderWith({ ...ownTemplate('merger'), ...ownTemplate('invoice') }), subjects: owner },
  ];
  config.defaults = { [subject]: { letter: { signature: SECRET } } };
  // So that the routes of the company sign-in are in the document. Nobody signs in.
  const oidc = { issuer: sandbox.url, clientId: 'z29c', clientSecret: 's'.repeat(32) };
  config.gateway = {
    publicUrl: 'http://127.0.0.1',
    oidc: { ...oidc, rules: [{ value: 'staff', subject, roles: ['sender'] }] },
  };
});

/** What a request can name. The owner's are filled in before the tests, and nobody has the absent ones. */
const absent = {
  id: workflowIdOf('nobody', 'nothing'),
  key: 'absent-key',
  effectKey: effectKeyOf('nobody', 'nothing', 1),
  upload: digestOfBytes(Buffer.from('absent')),
  template: 'absent-template',
  destination: 'absent-destination',
  number: 'absent-number',
  held: 'absent-held',
  failed: 'absent-failed',
  digest: digestOfBytes(Buffer.from('no retry')),
};
type Names = typeof absent;
const owned = {
  key: 'own-key',
  template: 'merger',
  destination: OURS,
  number: 'own-number',
  held: 'own-held',
  failed: 'own-failed',
} as Names;

const linesOf = (name, commands: object[], fields = {}) =>
  sheetForm('rows.jsonl', commands.map((command) => JSON.stringify(command)).join('\n'), { name, ...fields });

async function create(route, body, key: string = randomUUID()) {
  const { status, json } = await gateway.call(route, { key, body });
  if (status >= 300) throw new Error(JSON.stringify(json));
  return json;
}

beforeAll(async () => {
  owned.upload = (await create('PUT /v1/uploads', NOTE)).upload;
  const files = {
    document: { template: 'merger', data: { number: owned.number } },
    attachments: [{ upload: owned.upload, filename: 'note.txt' }],
  };
  owned.id = (await create('POST /v1/deliveries', letterTo(OURS, 'lose-reply', files), owned.key)).workflowId;
  owned.effectKey = effectKeyOf(owned.id, OURS, 1);
  await create(
    'POST /v1/batches',
    linesOf(owned.held, [{ key: 'held', ...letterTo(OURS, '', files) }], { hold: 'true' }),
  );
  await create(
    'POST /v1/batches',
    linesOf(owned.failed, [{ key: 'failed', ...letterTo(OURS, '422', files) }]),
  );
  await world.wait(owned.id, 'needs-review');
  const retry = () => gateway.call(`GET /v1/batches/${owned.failed}/retry`);
  owned.digest = await eventually(() => retry().then(({ json }) => json.total && json.digest));
  await eventually(async () => (await gateway.call('GET /v1/figures')).json.reviews.open);
});

interface Probe {
  /** What follows the route's path, or takes its place if it has parameters. */
  path?(names: Names): string;
  body?(names: Names, subject: string): unknown;
  /** In place of the token and the body. */
  signed?(names: Names, isOwner: boolean): object;
  /** What the owner's answer holds, and the other's must not. */
  gets: string;
}

/** Each way in which a command can point at something. */
const COMMANDS: ((names: Names) => object)[] = [
  ({ template }) => letterTo('shared', '', { document: { template, data: {} } }),
  ({ template }) => letterTo('shared', '', { attachments: [{ template, data: {}, filename: 'a.pdf' }] }),
  ({ upload }) => letterTo('shared', '', { document: { upload, filename: 'a.txt' } }),
  ({ upload }) => letterTo('shared', '', { attachments: [{ upload, filename: 'a.txt' }] }),
  ({ id }) => letterTo('shared', '', { document: { from: id } }),
  ({ id }) =>
    letterTo('shared', '', { attachments: [{ from: id, fromFile: 'note.txt', filename: 'a.txt' }] }),
  ({ destination }) => letterTo(destination),
];
const CORRECTION = ({ id }: Names) => letterTo('shared', '', { corrects: id });
const CORRECTED_UPLOAD = ({ id, upload }: Names) =>
  letterTo('shared', '', { corrects: id, document: { upload, filename: 'a.txt' } });

const commands = (
  gets: string,
  wrap: (command: object, subject: string) => unknown,
  more: typeof COMMANDS,
): Probe[] =>
  [...COMMANDS, ...more].map((make) => ({ body: (names, subject) => wrap(make(names), subject), gets }));
/** All of them in one file, since each file takes a process. Its last row states the owner as its subject. */
const asRows: Probe['body'] = (names) =>
  linesOf(
    randomUUID(),
    [...COMMANDS, CORRECTED_UPLOAD, () => ({ subject: world.subject, ...letterTo('shared') })].map(
      (make) => ({
        key: randomUUID(),
        ...make(names),
      }),
    ),
    { hold: 'true' },
  );
const bySpec: Probe['body'] = ({ template }, subject) =>
  sheetForm('rows.csv', `No\n${randomUUID()}`, {
    name: randomUUID(),
    hold: 'true',
    spec: JSON.stringify({
      subject,
      key: '{No}',
      ...letterTo('shared', '', { document: { template, data: {} } }),
    }),
  });
const ofDelivery = (rest: string, gets: string, body?): Probe[] => [
  { path: ({ id }) => `/v1/deliveries/${id}${rest}`, body, gets },
];
const ofBatch = (batch: 'held' | 'failed', rest: string, gets: string, body?): Probe[] => [
  { path: (names) => `/v1/batches/${names[batch]}${rest}`, body, gets },
];
const query = (text: (names: Names) => string, gets: string): Probe => ({
  path: (names) => `?${text(names)}`,
  gets,
});
const PDF = '%PDF-';

/** By `operationId`. Those that change the owner's records come last. */
const PROBES: Record<string, Probe[]> = {
  getCapabilities: [
    { gets: `"sample":"${SECRET}"` },
    { gets: `"notes":"${SECRET}"` },
    { gets: `"signature":"${SECRET}"` },
  ],
  findByKey: [{ path: ({ key }) => `/v1/operations/${key}`, gets: SECRET }],
  listDeliveries: [
    { gets: SECRET },
    ...(['id', 'key', 'effectKey'] as const).map((name) => query((names) => `q=${names[name]}`, SECRET)),
    query(({ destination }) => `destination=${destination}&total=true`, SECRET),
    query(({ failed }) => `batch=${failed}&attention=true`, SECRET),
  ],
  getDelivery: ofDelivery('', SECRET),
  getEvidence: ofDelivery('/evidence', 'note.txt'),
  getDocument: ofDelivery('/document', PDF),
  getFile: ofDelivery('/files/1', SECRET),
  getSandboxEffects: ofDelivery('/sandbox-effects', OURS),
  getFigures: [{ gets: '"open":1' }],
  exportCsv: [{ gets: SECRET }],
  exportZip: [{ gets: 'note.txt' }],
  listBatches: [{ gets: 'own-held' }],
  getBatch: ofBatch('held', '', 'needs-approval'),
  listBatchRows: ofBatch('held', '/rows', SECRET),
  getBatchDocument: ofBatch('held', '/rows/0/document', PDF),
  getBatchFile: ofBatch('held', '/rows/0/files/1', SECRET),
  getBatchReport: ofBatch('failed', '/report.csv', ',failed,'),
  checkRetry: ofBatch('failed', '/retry', SECRET),
  preview: [
    { body: ({ template }) => ({ template, data: {} }), gets: PDF },
    // The other subject's invoice is the built-in one, which needs data.
    { body: () => ({ template: 'invoice', data: {} }), gets: PDF },
  ],
  previewMessage: [
    { body: ({ template }) => ({ document: { template, data: {} }, message: 'default' }), gets: SECRET },
    { body: () => ({ document: { template: 'invoice', data: {} }, message: 'default' }), gets: SECRET },
    { body: ({ id }) => ({ document: { from: id }, message: 'default' }), gets: SECRET },
  ],
  getWarnings: [
    { body: ({ template }) => ({ template, data: { title: ' ' } }), gets: 'document.data.title' },
  ],
  findStops: [
    {
      body: ({ destination, number }) => ({ title: SECRET, number, destinations: [destination] }),
      gets: 'repeated-number',
    },
  ],
  decodePayloads: [{ body: () => ({ payloads: [] }), gets: '"payloads"' }],
  encodePayloads: [{ body: () => ({ payloads: [] }), gets: '"payloads"' }],
  checkCommand: [
    ...commands('"checked"', (command, subject) => ({ ...command, subject, key: 'new' }), [CORRECTION]),
    { body: ({ key }) => ({ ...letterTo('shared'), subject: world.subject, key }), gets: 'key-conflict' },
  ],
  checkBatch: [
    { body: asRows, gets: `"new":${COMMANDS.length + 2}` },
    { body: bySpec, gets: SECRET },
    { body: ({ key }) => linesOf('again', [{ key, ...letterTo('shared') }]), gets: '"conflict":1' },
  ],
  addBatch: [{ body: asRows, gets: '"added"' }],
  submitDelivery: commands('"accepted"', (command) => command, [CORRECTION, CORRECTED_UPLOAD]),
  retryBatch: ofBatch('failed', '/retry', '"added"', ({ digest }) => ({ digest })),
  actOnBatch: ofBatch('held', '/actions', '"applied"', () => ({ action: 'cancel' })),
  act: ofDelivery('/actions', '"applied"', () => ({ action: 'cancel' })),
  postEvent: [
    {
      signed: ({ effectKey }, isOwner) => ({
        route: `POST /v1/events/${isOwner ? OURS : 'theirs'}`,
        ...signed({ effectKey, status: 'delivered' }, { secret: isOwner ? EVENT_SECRET : OTHERS_SECRET }),
      }),
      gets: '"recorded"',
    },
  ],
};

/** They take nothing that could be another's, and answer only of the caller or of what it sent. */
const OF_THE_CALLER = [
  'getSession',
  'signIn',
  'signOut',
  // It names a person, but only to make a new key, which opens nothing of theirs.
  'createLock',
  'getSignInWays',
  'startSignIn',
  'finishSignIn',
  'uploadDocument',
  'readColumns',
];

async function routes(): Promise<Record<string, string>> {
  const { paths } = (await gateway.call('GET /openapi.json')).json;
  return Object.fromEntries(
    Object.entries<any>(paths).flatMap(([path, methods]) =>
      Object.entries<any>(methods).map(([method, { operationId }]) => [
        operationId,
        `${method.toUpperCase()} ${path}`,
      ]),
    ),
  );
}

async function ask(route: string, probe: Probe, as: 'both' | 'stranger', names: Names) {
  const path = probe.path?.(names) ?? '';
  const subject = as === 'both' ? world.subject : `other-${world.subject}`;
  const request: any = {
    route: path.startsWith('/') ? route.replace(/ .*/, ` ${path}`) : route + path,
    as,
    key: randomUUID(),
    body: probe.body?.(names, subject),
    ...probe.signed?.(names, as === 'both'),
  };
  const { status, bytes } = await gateway.call(request.route, request);
  return { status, text: bytes.toString('latin1') };
}

/** An answer without what it repeats of the request, and without what differs each time. */
function essence({ status, text }, names: Names) {
  const general = Object.entries(names)
    .reduce((rest, [name, value]) => rest.replaceAll(value, `<${name}>`), text)
    .replace(/\d{4}-\d\d-\d\dT[\d:.]+Z|[\da-f-]{32,}/g, '…');
  // A ZIP holds its own time, so only its length can be compared.
  return { status, text: text.startsWith('PK') ? text.length : general };
}

test('every route of the OpenAPI document is walked, or is listed as being about its caller alone', async () => {
  const all = await routes();
  expect(Object.keys(all).sort()).toEqual([...Object.keys(PROBES), ...OF_THE_CALLER].sort());
  expect(OF_THE_CALLER.filter((id) => all[id].includes('{'))).toEqual([]);
});

test.each(Object.keys(PROBES))(
  '%s gives the owner its own, and answers another as if that did not exist',
  async (id) => {
    const route = (await routes())[id];
    for (const [index, probe] of PROBES[id].entries()) {
      const [theirs, missing] = await Promise.all(
        [owned, absent].map((names) => ask(route, probe, 'stranger', names)),
      );
      expect([index, essence(theirs, owned)]).toEqual([index, essence(missing, absent)]);
      expect(theirs.status).toBeLessThan(500);
      for (const hidden of [probe.gets, SECRET, owned.id, owned.upload].filter(
        (text) => !probe.path?.(owned).includes(text),
      ))
        expect([index, theirs.text]).toEqual([index, expect.not.stringContaining(hidden)]);
      const own = await ask(route, probe, 'both', owned);
      expect([index, own.status < 300, own.text]).toEqual([index, true, expect.stringContaining(probe.gets)]);
    }
  },
);

test("a worker keeps another subject from the owner's template and destination, in both lanes", async () => {
  const subject = `other-${world.subject}`;
  const rowsOf = (lane, whose) => [
    {
      subject: whose,
      key: `${lane}-template`,
      ...letterTo('shared', '', { document: { template: 'merger', data: {} } }),
    },
    {
      subject: whose,
      key: `${lane}-destination`,
      ...letterTo(OURS),
    },
  ];
  // The rows are stored under a config that has no walls, so that only the worker's can stop them.
  const open = JSON.parse(
    JSON.stringify(loadConfig(world.configFile).written([]), (name, value) =>
      name === 'subjects' ? 'all' : value,
    ),
  );
  const stateOf = async ({ subject, key }) => {
    const workflowId = workflowIdOf(subject, key);
    const { state, reasonCode, steps } = await eventually(async () => {
      const status = await gateway.call(`GET /v1/deliveries/${workflowId}`, {
        as: subject === world.subject ? 'both' : 'stranger',
      });
      return ['blocked', 'delivered'].includes(status.json.state) && status.json;
    });
    return [state, reasonCode ?? steps[0].reasonCode, world.effects(workflowId, steps[0].id).length];
  };
  const all: any[] = [];
  for (const whose of [subject, world.subject]) {
    for (const row of rowsOf('default', whose)) await world.submit(row);
    const file = world.file(
      'express.jsonl',
      rowsOf('express', whose)
        .map((row) => JSON.stringify(row))
        .join('\n'),
    );
    expect(
      await world.cli('batch', file, '--express', '--config', world.file('open.yaml', open)),
    ).toMatchObject({ code: 0 });
    all.push(...rowsOf('default', whose), ...rowsOf('express', whose));
  }
  const stopped = [
    ['blocked', 'unknown-template', 0],
    ['blocked', 'destination-removed', 0],
  ];
  expect(await Promise.all(all.map(stateOf))).toEqual([
    ...stopped,
    ...stopped,
    ...Array(4).fill(['delivered', undefined, 1]),
  ]);
});
