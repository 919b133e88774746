// What an adapter puts on the wire for one fixed shipment, as a server on loopback sees it.
import { createHash, createHmac } from 'node:crypto';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { s3Rig } from '../support/stand-ins/s3';
import { type Seen, scratchDirectory, serveHttp } from '../support/stand-ins/serving';
import { sftpRig } from '../support/stand-ins/sftp';
import { smtpRig } from '../support/stand-ins/smtp';
import type { Build } from './build';
import { WIRE_CASES } from './wire-cases';

const BYTES = Buffer.from('%PDF-1.7\n%\xe2\xe3\xcf\xd3\r\n.\r\n\x00\xff\n%%EOF\n', 'latin1');
const SHIPMENT = {
  effectKey: '0123456789abcdef'.repeat(2),
  workflowId: `delivery-${'5a'.repeat(16)}`,
  stepId: 'main',
  recordedAt: '2026-03-04T23:59:58.000Z',
  document: {
    filename: 'Rechnung Nº 7 (März).pdf',
    digest: `sha256:${createHash('sha256').update(BYTES).digest('hex')}`,
    size: BYTES.length,
  },
};
const WITHDRAWAL_KEY = 'fedcba9876543210'.repeat(2);

/** One character for each byte, a line at a time, so that a difference can be read. */
const lines = (bytes: Buffer) => bytes.toString('latin1').split(/(?<=\n)/);

/** The time varies, so a signature is shown as the secret that it verifies under. */
function signers({ headers, body }: Seen, secrets: string[]) {
  const sign = (secret) =>
    createHmac('sha256', Buffer.from(secret.slice('whsec_'.length), 'base64'))
      .update(`${headers['webhook-id']}.${headers['webhook-timestamp']}.`)
      .update(body)
      .digest('base64');
  return secrets.reduce(
    (text, secret) => text.replace(sign(secret), `<signed with ${secret}>`),
    String(headers['webhook-signature']),
  );
}

function httpRequest(request: Seen, masks: Record<string, (value: string) => string> = {}) {
  const { method, url, headers, body } = request;
  const mask = { host: (host) => host.replace(/\d+$/, '<port>'), ...masks };
  return {
    request: `${method} ${url.pathname}${url.search}`,
    headers: Object.entries(headers).map(([name, value]) => `${name}: ${mask[name]?.(value) ?? value}`),
    body: lines(body),
  };
}

async function httpServer({ signing }) {
  const api = await serveHttp(() => [200, { id: 'doc 1/a' }, { 'content-type': 'application/json' }]);
  const shown = (request) =>
    httpRequest(request, {
      'webhook-timestamp': (time) => time.replace(/^\d{10}$/, '<seconds>'),
      'webhook-signature': () => signers(request, [signing.secret].flat()),
    });
  return { port: api.port, close: api.close, take: () => api.requests.splice(0).map(shown) };
}

const S3_MASKS = {
  authorization: (value) => value.replace(/\/\d{8}\//, '/<day>/').replace(/Signature=\w+/, 'Signature=<hex>'),
  'x-amz-date': () => '<time>',
  'amz-sdk-invocation-id': () => '<random>',
  'user-agent': () => '<the SDK and the host>',
  'x-amz-user-agent': () => '<the SDK>',
};

/**
 * For each type, a server, and `take`, which gives what has reached it since the last call. Of S3 and SFTP
 * that is only what concerns the document's own name: an adapter may try the server out as it likes.
 */
const SERVERS = {
  http: httpServer,
  resend: httpServer,
  postmark: httpServer,

  async smtp() {
    let from: string;
    const rig = await smtpRig({
      onMailFrom({ address }, _session, done) {
        from = address;
        done();
      },
    });
    const shown = ({ recipients, raw }) => ({
      from,
      recipients,
      message: lines(Buffer.from(raw.replace(/^Date: .*/m, 'Date: <time>'))),
    });
    return { port: rig.proxy.port, close: rig.close, take: () => rig.messages.splice(0).map(shown) };
  },

  async s3() {
    const rig = await s3Rig();
    let path: string | undefined;
    const take = (call) => {
      const requests = rig.requests.splice(0);
      path ??= requests.find(({ body }) => body.equals(BYTES))?.url.pathname;
      const reads = call === 'lookup';
      return requests
        .filter(({ method, url }) => url.pathname === path && ['HEAD', 'GET'].includes(method) === reads)
        .map((request) => httpRequest(request, S3_MASKS));
    };
    return { port: rig.proxy.port, close: rig.close, take };
  },

  async sftp() {
    const rig = await sftpRig();
    const seen: object[] = [];
    const holdsDocument = (path) => rig.files.get(path)?.equals(BYTES);
    rig.answers.RENAME = (from, to) => {
      if (holdsDocument(from)) seen.push({ rename: from, to, content: lines(rig.files.get(from)!) });
      return undefined;
    };
    for (const request of ['REMOVE', 'OPEN']) {
      rig.answers[request] = (path) => {
        if (holdsDocument(path)) seen.push({ [request.toLowerCase()]: path });
        return undefined;
      };
    }
    return {
      port: rig.proxy.port,
      hostKey: rig.settings.hostKey,
      close: rig.close,
      take: () => seen.splice(0),
    };
  },

  async folder({ path }, directory) {
    const take = () =>
      readdirSync(join(directory, path), { recursive: true, withFileTypes: true })
        .filter((entry) => entry.isFile())
        .map(({ parentPath, name }) => join(parentPath, name))
        .map((file) => ({ file, content: lines(readFileSync(file)) }));
    return { port: 0, close() {}, take };
  },

  /** The arguments are a module's wire. */
  async module({ module }, directory) {
    const log = join(directory, 'calls');
    writeFileSync(
      join(directory, module),
      `const noting = (answer) => (shipment, { options }) => {
        const bytes = shipment.document.bytes && Buffer.from(shipment.document.bytes).toString('latin1');
        const document = { ...shipment.document, bytes };
        require('node:fs').writeFileSync(${JSON.stringify(log)}, JSON.stringify({ ...shipment, document, options }));
        return answer;
      };
      module.exports = { send: noting({ reference: 'entry-1' }), lookup: noting({ status: 'found' }), withdraw: noting({}) };`,
    );
    return { port: 0, close() {}, take: () => [JSON.parse(readFileSync(log, 'utf8'))] };
  },
};

/** `code` is some release's `Config` and `openDestination`. */
export async function captureWire(code, { settings, params }) {
  const directory = scratchDirectory();
  const server = await SERVERS[settings.type](settings, directory.path);
  const open = (port: number) => {
    const text = JSON.stringify(settings)
      .replaceAll('<port>', String(port))
      .replace('<host key>', server.hostKey);
    const content = { destinations: { main: JSON.parse(text) } };
    return code.openDestination(new code.Config(content, { directory: directory.path, env: {} }), 'main');
  };
  try {
    // Opening connects to nothing. The port is part of both, so they are taken at a fixed one.
    const { endpoint, fingerprint, contract } = await open(20_000);
    const { adapter, parseParams } = await open(server.port);
    const shipment = { ...SHIPMENT, params: parseParams(params) };
    const calls = {};
    const call = async (name, request) => {
      const answer = await adapter[name](request, {
        signal: AbortSignal.timeout(60_000),
        claim: async () => {},
      });
      if (!['accepted', 'found'].includes(answer.status))
        throw new Error(`${name}: ${JSON.stringify(answer)}`);
      calls[name] = server.take(name);
      if (!calls[name].length) throw new Error(`The server saw nothing of the ${name}`);
      return answer;
    };
    const { reference } = await call('send', {
      ...shipment,
      document: { ...shipment.document, bytes: BYTES },
    });
    if (settings.contract?.lookup) await call('lookup', shipment);
    if (settings.contract?.withdraw) {
      const keys = { effectKey: WITHDRAWAL_KEY, deliveredKey: shipment.effectKey };
      await call('withdraw', { ...shipment, ...keys, reference });
    }
    const seen = { endpoint, fingerprint, lookupSource: contract.lookup?.source, reference, ...calls };
    return JSON.parse(JSON.stringify(seen).replaceAll(directory.path, '<directory>'));
  } finally {
    await server.close();
    directory.remove();
  }
}

export async function recordWire({ dist, entries }: Build) {
  const code = {
    ...require(join(dist, 'config', 'config')),
    ...require(join(dist, dirname(entries.destination), 'destinations')),
  };
  const cases: object[] = [];
  for (const [name, asked] of Object.entries(WIRE_CASES))
    cases.push({ name, ...asked, captured: await captureWire(code, asked) });
  return cases;
}
