import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse, stringify } from 'yaml';
import { freePort } from '../support/ports';
import { ROOT } from '../support/processes';
import { serverDirectory, startServer } from './server';

export const ALERTS = join(ROOT, 'examples', 'alerts.yaml');
export const readAlerts = () => parse(readFileSync(ALERTS, 'utf8'));

export const prometheusProgram = (name: 'prometheus' | 'promtool') =>
  join(execFileSync('bash', [join(__dirname, 'install-prometheus.sh')], { encoding: 'utf8' }).trim(), name);

/** Scrapes loopback ports, with the example alerts. `impatient` takes their `for` out, and nothing else. */
export async function startPrometheus(ports: number[], { impatient }: { impatient: boolean }) {
  const directory = serverDirectory('prometheus');
  const withoutWaits = stringify(readAlerts(), (key, value) => (key === 'for' ? undefined : value));
  writeFileSync(join(directory, 'alerts.yaml'), impatient ? withoutWaits : readFileSync(ALERTS));
  const interval = impatient ? '2s' : '15s';
  const config = {
    global: { scrape_interval: interval, evaluation_interval: interval },
    rule_files: ['alerts.yaml'],
    scrape_configs: [
      { job_name: 'z29c', static_configs: [{ targets: ports.map((port) => `127.0.0.1:${port}`) }] },
    ],
  };
  writeFileSync(join(directory, 'prometheus.yaml'), stringify(config));
  const address = `127.0.0.1:${await freePort()}`;
  async function ask(path: string) {
    const answer: any = await (await fetch(`http://${address}/api/v1/${path}`)).json();
    if (answer.status !== 'success') throw new Error(`${path}: ${answer.error}`);
    return answer.data;
  }
  const query = async (expression: string): Promise<any[]> =>
    (await ask(`query?query=${encodeURIComponent(expression)}`)).result;
  const flags = [
    '--config.file=prometheus.yaml',
    '--storage.tsdb.path=data',
    `--web.listen-address=${address}`,
  ];
  const { close } = await startServer(prometheusProgram('prometheus'), flags, directory, () => query('up'));
  const firing = async (): Promise<any[]> =>
    (await ask('alerts')).alerts.filter(({ state }) => state === 'firing');
  return { query, firing, close };
}
