import { randomInt } from 'node:crypto';
import { createServer } from 'node:net';

const isFree = (port) =>
  new Promise((resolve) => {
    const server = createServer().once('error', () => resolve(false));
    server.listen(port, '127.0.0.1', () => server.close(() => resolve(true)));
  });

/** Below the range that the system hands out, so that it stays free while a server is down. */
export async function freePort(...offsets: number[]): Promise<number> {
  for (;;) {
    const port = randomInt(15_000, 31_000);
    if ((await Promise.all([0, ...offsets].map((offset) => isFree(port + offset)))).every(Boolean))
      return port;
  }
}

/** Temporal's UI, the gateway and the sandbox follow its port. */
export const freeTemporalPort = () => freePort(1, 2, 1000);
