import { formatDuration } from '../../../protocol/duration';
import { MAIL_NOTES, MAIL_PASSWORD, MAIL_WAIT_MS, SANDBOX_MAIL } from './mail';

/** The config's `destinations` for a sandbox at `url`, each with the contract that it really keeps. */
export function sandboxDestinations(
  url: string,
): Record<'keyed' | 'lookup' | 'opaque', Record<string, unknown>> {
  const documents = (name: string): string => `${url}/${name}/documents`;
  const withdraw = (name: string): object => ({
    url: `${documents(name)}/{reference}`,
    limits: 'The sandbox notes the withdrawal and keeps the file.',
  });
  return {
    keyed: {
      type: 'http',
      url: documents('keyed'),
      contract: {
        version: 'sandbox-1',
        dedupe: { window: '24h' },
        withdraw: { ...withdraw('keyed'), dedupe: { window: '24h' } },
      },
    },
    lookup: {
      type: 'http',
      url: documents('lookup'),
      contract: {
        version: 'sandbox-1',
        lookup: { url: `${documents('lookup')}/{effectKey}`, settle: '2s', provesAbsence: true },
        withdraw: withdraw('lookup'),
      },
    },
    opaque: { type: 'http', url: documents('opaque') },
  };
}

/** Those three, and a mail provider that sends its events to the gateway of `z29c dev`. */
export const devDestinations = (url: string): Record<string, Record<string, unknown>> => ({
  ...sandboxDestinations(url),
  [SANDBOX_MAIL]: {
    type: 'postmark',
    url,
    serverToken: 'sandbox-token',
    from: 'billing@example.com',
    events: { secret: MAIL_PASSWORD, wait: formatDuration(MAIL_WAIT_MS) },
    contract: { version: 'sandbox-1', lookup: { settle: '0s' }, notes: MAIL_NOTES },
  },
});
