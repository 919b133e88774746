import { Rehearsal } from '../../../apps/testkit';
import { Trial } from '../../../destinations/trial';
import { QUICK, type Said, serveHttp, type useClosing } from './serving';

export const CREATED: Said = [201, { id: 'a1' }];

/** Makes destinations whose API gives these answers in turn, and then the last again. */
export const scriptedApi =
  (closing: ReturnType<typeof useClosing>) =>
  async (answers: Said[], settings: (url: string) => object = () => ({}), more: object = {}) => {
    const script = [...answers];
    const server = await closing(serveHttp(() => (script.length > 1 ? script.shift()! : script[0])));
    const delivery = await Rehearsal.of({
      settings: { type: 'http', url: `${server.url}/documents`, ...QUICK, ...settings(server.url) },
      ...more,
    });
    const trial = new Trial(delivery.destination, (more as any).params);
    return { ...server, delivery, trial, request: trial.request(delivery.bytes, 'Faktura ł.pdf') };
  };
