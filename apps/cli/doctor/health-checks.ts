// What the metrics and the log say of the work itself, with each cause and its remedy.
import { TemporalHealthReader } from '../../../client/health-reader';
import { judgeHealth } from '../../../delivery/health/findings';
import { HealthMeter } from '../../../delivery/health/health';
import { listConfigured } from '../../../delivery/health/sources';
import { openDestination } from '../../../destinations/destinations';
import { ifValid } from '../../../protocol/problems';
import { openIndex } from '../../../store/index/search-index';
import type { Context } from '../context';
import type { Check } from './check';

export async function healthChecks(context: Context): Promise<Check[]> {
  const [config, store] = [context.config(), await context.store()];
  // Other checks say why a destination or the index cannot be opened.
  const get = (name: string) => openDestination(config, name).catch(() => undefined);
  const configured = await listConfigured({ names: [...config.destinationTypes.keys()], get });
  const opened = ifValid(() => openIndex(config, store));
  const index = (await opened?.isOfEarlierRelease()) ? undefined : opened;
  const temporal = new TemporalHealthReader(context.client().temporal);
  // The checks of the workers, the store and the index have asked the same, and gone further.
  const { index: ofIndex, ...health } = await new HealthMeter({ store, index, configured, temporal })
    .read(['worker', 'store'])
    .finally(() => opened?.close());
  if (ofIndex?.value?.fault) delete health.indexLag;
  return judgeHealth(health, Date.now()).map(({ name, status, found, detail, remedy }) => ({
    name,
    status,
    found: detail ? `${found}. ${detail}` : found,
    remedy,
  }));
}
