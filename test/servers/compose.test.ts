// deploy/compose.yaml's services, each as a plain process on loopback with its own command and variables.
import { randomUUID } from 'node:crypto';
import { mkdtempSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { freePort } from '../support/ports';
import { CLI, ROOT, startProcess } from '../support/processes';
import { eventually } from '../support/waiting';
import { LETTER } from '../support/world';
import { usePostgres } from './postgres';

const postgres = usePostgres();
const { services } = parse(readFileSync(join(ROOT, 'deploy', 'compose.yaml'), 'utf8'), { merge: true });
const [, HEALTH_CHECK] = /^HEALTHCHECK.*\n +CMD (.*)/m.exec(readFileSync(join(ROOT, 'Dockerfile'), 'utf8'))!;
const started: ReturnType<typeof startProcess>[] = [];
afterAll(() => Promise.all(started.map((each) => each.kill())));

test('two workers and the gateway deliver each document once, also when a worker is killed', async () => {
  const folder = () => mkdtempSync(join(process.env.TEST_SCRATCH!, 'volume-'));
  const [temporalPort, uiPort, archive, home, token] = [
    await freePort(),
    await freePort(),
    folder(),
    folder(),
    randomUUID(),
  ];
  const database = await postgres.createDatabase();
  const local = (text, port?) =>
    text
      .replace(/^postgres:.*/, database)
      .replace(/^\$\{Z29C_TOKEN.*/, token)
      .replace(/^\/data$/, archive)
      .replace('/home/temporal', home)
      .replace(/0\.0\.0\.0|temporal(?=:7233)/, '127.0.0.1')
      .replace(
        /(?<=[:=])(7233|8233|8080)\b/,
        (usual) => ({ 7233: temporalPort, 8233: uiPort, 8080: port })[usual],
      );
  function start([program, ...args], environment = {}, port?) {
    const env = Object.fromEntries(Object.entries(environment).map(([name, value]) => [name, local(value)]));
    const [path, ...first] = {
      temporal: [process.env.TEST_TEMPORAL_CLI],
      z29c: [process.execPath, CLI],
      node: [process.execPath],
    }[program];
    const options = {
      cwd: home,
      env: { ...env, PATH: process.env.PATH, HOME: home, Z29C_CONFIG: join(ROOT, 'deploy', 'z29c.yaml') },
    };
    started.push(startProcess(path, [...first, ...args.map((arg) => local(arg, port))], options));
    return started.at(-1)!;
  }
  const passes = (check, port?) => eventually(async () => (await start(check, {}, port).ended).code === 0);
  async function role({ command, environment }) {
    const port = await freePort();
    const running = start(['z29c', ...command] as any, environment, port);
    await running.prints('ready');
    return { ...running, port };
  }

  start(['temporal', ...services.temporal.command] as any);
  await passes(services.temporal.healthcheck.test.slice(1));
  expect((await start(['temporal', ...services.retention.command] as any).ended).code).toBe(0);
  const roles = await Promise.all(
    [services.gateway, ...Array(services.worker.deploy.replicas).fill(services.worker)].map(role),
  );
  for (const { port } of roles) await passes(JSON.parse(HEALTH_CHECK), port);

  const call = async (path, init: any = {}): Promise<any> => {
    const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json', ...init.headers };
    return (await fetch(`http://127.0.0.1:${roles[0].port}/v1/${path}`, { ...init, headers })).json();
  };
  const names = Array.from({ length: 12 }, (_, index) => `letter-${index}.pdf`);
  const delivered = (count) =>
    eventually(async () => (await call('deliveries?q=letter&state=delivered')).deliveries?.length === count);
  for (const [index, filename] of names.entries()) {
    if (index === 6) await delivered(6).then(() => roles[1].kill());
    const body = JSON.stringify({
      document: { template: 'letter', data: LETTER, filename },
      deliveries: [{ destination: 'archive' }],
    });
    expect(
      await call('deliveries', { method: 'POST', body, headers: { 'idempotency-key': filename } }),
    ).toMatchObject({ status: 'accepted' });
  }
  await delivered(names.length);
  expect(readdirSync(archive).sort()).toEqual(names.sort());
  const doctor = JSON.parse(
    (await start(['z29c', 'doctor', '--json'], services.worker.environment).ended).stdout,
  );
  expect(doctor).toMatchObject({ ok: true });
  expect(doctor.checks).toContainEqual(expect.objectContaining({ name: 'retention', status: 'ok' }));
});
