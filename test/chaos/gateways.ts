import { setTimeout as sleep } from 'node:timers/promises';

export const TOKEN = 'chaos';
/** Shorter than a gateway's longest freeze, so that a request can wake up after its repeat. */
const PATIENCE_MS = 4000;
/** A gateway may be making three exports of the whole run at once. */
const FILE_PATIENCE_MS = 600_000;
const RETRY_PAUSE_MS = 250;

/** A caller of the two gateways, which turns to the other until one gives a clear answer or time is up. */
export class Gateways {
  constructor(ports, signal) {
    this.ports = ports;
    this.signal = signal;
  }

  async ask(gateway, path, { key, body, sent } = {}) {
    const headers = { authorization: `Bearer ${TOKEN}` };
    const isForm = body instanceof FormData;
    const isTable = path.endsWith('.csv');
    const request = body
      ? {
          method: 'POST',
          headers: {
            ...headers,
            'idempotency-key': key,
            ...(!isForm && { 'content-type': 'application/json' }),
          },
          body: isForm ? body : JSON.stringify(body),
        }
      : { headers };
    for (let turn = gateway; ; turn++) {
      sent?.();
      const url = `http://127.0.0.1:${this.ports[turn % this.ports.length]}${path}`;
      const answer = await fetch(url, {
        ...request,
        signal: AbortSignal.timeout(isForm || isTable ? FILE_PATIENCE_MS : PATIENCE_MS),
      })
        .then(async (response) => ({
          code: response.status,
          body: await (isTable ? response.text() : response.json()),
        }))
        .catch(() => undefined);
      if (answer && answer.code < 500 && answer.code !== 202 && answer.code !== 429) return answer;
      await sleep(RETRY_PAUSE_MS, undefined, { signal: this.signal });
    }
  }
}
