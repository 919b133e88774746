// Keeps an eye on an installation's health for as long as a worker or a gateway runs.
import type { Registry } from 'prom-client';
import { SECOND } from '../../protocol/duration';
import { type Finding, judgeHealth } from './findings';
import { addHealthGauges } from './gauges';
import { type Health, HealthMeter } from './health';
import type { HealthSources } from './sources';

/** With no scrape, the log still hears of trouble this soon. */
const LOOK_MS = 30 * SECOND;

interface Log {
  info(fields: object, message: string): void;
  warn(fields: object, message: string): void;
}

/** Returns a function that logs one line for each trouble that has begun or ended since its last call. */
export function createTroubleLog(log: Log): (health: Health, now: number) => void {
  const standing = new Map<string, Finding>();
  const identify = ({ name, destination, cause }: Finding): object => ({ trouble: name, destination, cause });
  return (health, now) => {
    const troubles = judgeHealth(health, now).filter(({ status }) => status !== 'ok');
    const current = new Map(troubles.map((each) => [JSON.stringify(identify(each)), each]));
    for (const [key, trouble] of current) {
      if (!standing.has(key))
        log.warn({ ...identify(trouble), found: trouble.found, remedy: trouble.remedy }, 'trouble began');
      standing.set(key, trouble);
    }
    for (const [key, trouble] of standing) {
      // What can no longer be measured has not been seen to end.
      if (current.has(key) || trouble.parts.some((part) => health[part]?.error !== undefined)) continue;
      standing.delete(key);
      log.info(identify(trouble), 'trouble ended');
    }
  };
}

/** Returns how to stop. */
export function watchHealth(sources: HealthSources, log: Log, registry?: Registry): () => void {
  const meter = new HealthMeter(sources);
  const logChanges = createTroubleLog(log);
  let looking: Promise<Health> | undefined;
  let isStopped = false;
  // The gauges of one scrape share a look, and the log gets what they get.
  const look = (): Promise<Health> => {
    looking ??= meter.readSoon().then((health) => {
      looking = undefined;
      if (!isStopped) logChanges(health, Date.now());
      return health;
    });
    return looking;
  };
  if (registry) addHealthGauges(registry, sources.configured, async () => (isStopped ? {} : look()));
  const timer = setInterval(look, LOOK_MS).unref();
  return () => {
    isStopped = true;
    clearInterval(timer);
  };
}
