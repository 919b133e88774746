import pMap from 'p-map';
import { accessRules, openGateway } from '../support/gateway';
import { eventually } from '../support/waiting';
import { worldTest } from '../support/world';

worldTest(
  'open deliveries on several pages are all counted, and scrapes share the measurement',
  async (world) => {
    const OPEN = 2500;
    await pMap(Array(OPEN).fill(0), () => world.submit(world.command('opaque')), { concurrency: 16 });
    const gateway = await openGateway(world);
    async function scrape() {
      const began = performance.now();
      const text = String((await gateway.call('GET /metrics', { as: null })).bytes);
      process.stderr.write(`scrape: ${Math.round(performance.now() - began)} ms\n`);
      return text.includes(`z29c_open_deliveries ${OPEN}\n`);
    }
    await eventually(scrape);
    expect([await scrape(), await scrape()]).toEqual([true, true]);
    await gateway.stop();
  },
  (config, _, subject) => Object.assign(config, { access: accessRules(subject) }),
);
