import { setTimeout as sleep } from 'node:timers/promises';
import { stringify } from 'yaml';
import { serveHttp } from './stand-ins/serving';
import { eventually } from './waiting';

/** A spec for rows of `number,amount,to,fault`. */
export const specFor = (world, document: object = INVOICE) =>
  world.file(
    'spec.yaml',
    stringify({
      subject: world.subject,
      key: 'invoice-{number}',
      document,
      deliveries: [{ id: 'step', destination: '{to}', params: { fault: '{fault?}' } }],
    }),
  );

const INVOICE = {
  template: 'invoice',
  filename: '{number}.pdf',
  data: {
    number: '{number}',
    date: '2026-12-01',
    currency: 'EUR',
    seller: { name: 'Seller' },
    customer: { name: 'Customer' },
    items: { $rows: { description: 'Work', unitPrice: '{amount}' } },
  },
};

export const sheetOf = (world, name, rows: string[]) =>
  world.file(name, ['number,amount,to,fault', ...rows].join('\n'));

/** To the destination that would show any repeat as a second effect. */
export const opaqueRows = (count) =>
  Array.from({ length: count }, (_, index) => `${index},${index}.50,opaque,`);

/** For a test that holds replies while it runs commands, which on a busy machine outlast the default timeout. */
export const patientDestination = ({ destinations }) => Object.assign(destinations.opaque, { timeout: '3m' });

/** A form with a sheet, as `POST /v1/batches` takes it. */
export function sheetForm(name: string, content: string | Uint8Array, fields: Record<string, string> = {}) {
  const form = new FormData();
  form.set('file', new File([content], name));
  for (const [field, value] of Object.entries(fields)) form.set(field, value);
  return form;
}

export const steer = (world, what: string, name: string, ...more: string[]) =>
  world.cli('batches', what, name, '--subject', world.subject, '--author', 'Ben', '--json', ...more);

/** Waits until `z29c batches show` gives a status that fits, and returns that. */
export const batchWhen = (
  world,
  name: string,
  fits: (status: any) => unknown,
  run?: number,
  timeoutMs?: number,
) =>
  eventually(async () => {
    const { json } = await steer(world, 'show', name, ...(run ? ['--run', String(run)] : []));
    // Each look is a process, and looks without a pause would starve the worker.
    return fits(json) ? json : sleep(1000);
  }, timeoutMs);

export const ended = (world) => batchWhen(world, 'run.csv', ({ endedAt }) => endedAt);

/** A webhook for a file's tests. `settings` is the config's `notifications`. */
export function useWebhook() {
  let server: Awaited<ReturnType<typeof serveHttp>>;
  beforeAll(async () => {
    server = await serveHttp(() => [204]);
  });
  afterAll(() => server.close());
  // A receiver drops a repeat of an ID, as a slow post may be made twice.
  const about = (workflowId: string) =>
    [...new Map(server.requests.map((request) => [request.headers['webhook-id'], request])).values()]
      .map(({ body }) => JSON.parse(String(body)))
      .filter(({ data }) => data.workflowId === workflowId);
  return {
    settings: () => ({ url: server.url, secret: `whsec_${'A'.repeat(32)}` }),
    about,
    heard: (workflowId: string, type: string) =>
      eventually(() => about(workflowId).find((notice) => notice.type === type)),
  };
}
