import { accessRules, TOKENS } from '../support/gateway';
import { freePort } from '../support/ports';
import { CLI } from '../support/processes';
import { serveHttp, useClosing } from '../support/stand-ins/serving';
import { eventually } from '../support/waiting';
import { LETTER, worldTest } from '../support/world';

const closing = useClosing();
const TRACE = '0af7651916cd43dd8448eb211c80319c';

/** OTLP's spans begin with their trace's ID, and have their name as field 5 after their own and their parent's IDs. */
function spansIn(bytes: Buffer) {
  const start = `0a10${TRACE}1208(.{16})2208(.{16})2a(..)`;
  const hex = bytes.toString('hex');
  return [...hex.matchAll(new RegExp(start, 'g'))].map(({ 0: all, 1: id, 2: parent, 3: length, index }) => ({
    id,
    parent,
    name: Buffer.from(hex.substr(index + all.length, 2 * Number.parseInt(length, 16)), 'hex').toString(),
  }));
}

worldTest(
  "a caller's trace goes from the request to the send, with nothing of the document",
  async (world) => {
    const collector = await closing(serveHttp(() => [200]));
    const env = {
      OTEL_EXPORTER_OTLP_ENDPOINT: collector.url,
      OTEL_SERVICE_NAME: 'billing-z29c',
      OTEL_BSP_SCHEDULE_DELAY: '200',
    };
    world.configure((config) => {
      config.access = accessRules(world.subject);
    });
    const port = await freePort();
    await Promise.all([
      world.spawnWorker(env),
      world.spawn([CLI, 'serve', '--port', String(port)], env).prints('ready'),
    ]);

    const document = {
      template: 'letter',
      filename: 'Private name',
      data: { ...LETTER, body: 'Private body' },
    };
    world.fault({ subject: world.subject, key: 'Private key' }, 'keyed', {
      commit: false,
      reply: { status: 400, body: 'Private refusal' },
    });
    const post = (body) =>
      fetch(`http://127.0.0.1:${port}/v1/deliveries`, {
        method: 'POST',
        headers: {
          authorization: `Bearer ${TOKENS.sender}`,
          'content-type': 'application/json',
          'idempotency-key': 'Private key',
          traceparent: `00-${TRACE}-b7ad6b7169203331-01`,
          baggage: 'who=Private',
        },
        body: JSON.stringify(body),
      });
    expect((await post({ document, deliveries: [{ destination: 'Private' }] })).status).toBe(400);
    const { workflowId }: any = await (
      await post({ document, deliveries: [{ destination: 'keyed' }] })
    ).json();
    await world.wait(workflowId, 'failed');

    const exported = () => Buffer.concat(collector.requests.map(({ body }) => body));
    const lineOf = (span, spans) =>
      span
        ? [
            ...lineOf(
              spans.find(({ id }) => id === span.parent),
              spans,
            ),
            span.name,
          ]
        : [];
    const line = await eventually(() => {
      const spans = spansIn(exported());
      const names = lineOf(
        spans.find(({ name }) => name === 'send'),
        spans,
      );
      return names.length >= 4 && names;
    });
    expect(line).toEqual([
      'POST /v1/deliveries',
      'StartWorkflow:deliverDocument',
      'RunActivity:advance',
      'send',
    ]);
    expect(String(exported())).toContain('billing-z29c');
    expect(String(exported())).not.toMatch(new RegExp(`Private|${world.subject}`));
    const { header } = (await world.handle(workflowId).fetchHistory()).events![0]
      .workflowExecutionStartedEventAttributes!;
    expect(Buffer.from(header!.fields!['_tracer-data'].data!).toString()).toMatch(
      new RegExp(`^\\{"traceparent":"00-${TRACE}-[^"]+"\\}$`),
    );
  },
);
