import { once } from 'node:events';
import { createServer } from 'node:http';
import { connect, type Socket } from 'node:net';

/** A proxy that opens tunnels to ports on loopback, and to nowhere else. `refusal` is a status to answer with. */
export async function forwardProxy() {
  const tunnels: { target: string; login?: string }[] = [];
  const sockets: Socket[] = [];
  const state: { refusal?: number | 'silence' } = {};
  const server = createServer().on('connect', ({ url, headers }, client: Socket) => {
    tunnels.push({ target: url!, login: headers['proxy-authorization'] });
    sockets.push(client.on('error', () => {}));
    if (state.refusal === 'silence') return;
    if (state.refusal) return void client.end(`HTTP/1.1 ${state.refusal} No\r\ncontent-length: 0\r\n\r\n`);
    const target = connect({ host: '127.0.0.1', port: Number(url!.split(':').at(-1)) }, () => {
      client.write('HTTP/1.1 200 Connected\r\n\r\n');
      client.pipe(target).pipe(client);
    });
    sockets.push(target.on('error', () => client.destroy()));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const close = () => {
    server.close();
    for (const socket of sockets) socket.destroy();
  };
  return { address: `127.0.0.1:${(server.address() as any).port}`, tunnels, state, close };
}
