import contentDisposition from 'content-disposition';
import type { DestinationType, EffectCall, Outcome } from '../adapter';
import { exchange, type HttpRequest, NothingSentError } from './exchange';
import { findingOf, outcomeOf } from './replies';
import { type HttpParams, type HttpSettings, httpParams, httpSettings } from './settings';

/** Headers that may change while a send is in doubt, so that a password can be rotated. */
const CREDENTIAL_HEADER = /auth|cookie|token|secret|key|signature|password/i;

async function cause(request: HttpRequest, call: EffectCall): Promise<Outcome> {
  try {
    return outcomeOf(await exchange(request, call));
  } catch (error) {
    if (error instanceof NothingSentError)
      return { status: 'no-effect', kind: 'transient', message: error.message };
    throw error;
  }
}

const invalid = (message: string): Outcome => ({ status: 'no-effect', kind: 'invalid', message });

export const httpDestination: DestinationType<HttpSettings, HttpParams> = {
  settings: httpSettings,
  params: httpParams,
  open({ url, headers: stated, contract }, { rotates }) {
    const isCredential = ([name]: [string, string]): boolean =>
      CREDENTIAL_HEADER.test(name) || rotates('headers', name);
    const entries = Object.entries(stated);
    const headers = Object.fromEntries([
      ['user-agent', 'z29c'],
      ...entries.map(([name, value]) => [name.toLowerCase(), value]),
    ]);
    const { origin, pathname } = new URL(url);
    const { lookup, withdraw } = contract ?? {};
    return {
      endpoint: origin + pathname,
      fingerprint: [url, Object.fromEntries(entries.filter((entry) => !isCredential(entry)))],
      secrets: entries.filter(isCredential).map(([, value]) => value.replace(/^(Bearer|Basic) /i, '')),
      claimsItself: true,

      async send({ effectKey, document, params }, call) {
        const target = new URL(url);
        for (const [name, value] of Object.entries(params)) {
          if (target.searchParams.has(name))
            return invalid(`params.${name}: is set by the config; remove it`);
          target.searchParams.set(name, String(value));
        }
        const sha256 = Buffer.from(document.digest.replace('sha256:', ''), 'hex').toString('base64');
        const about = {
          'idempotency-key': effectKey,
          'content-type': 'application/pdf',
          'content-disposition': contentDisposition(document.filename, {
            fallback: document.filename.replace(/[^\x20-\x7e]/gu, '_'),
          }),
          'content-digest': `sha-256=:${sha256}:`,
        };
        return cause(
          { method: 'POST', url: target, headers: { ...headers, ...about }, body: document.bytes },
          call,
        );
      },

      lookup:
        lookup &&
        (async ({ effectKey }, call) => {
          const target = new URL(lookup.url.replaceAll('{effectKey}', effectKey));
          return findingOf(await exchange({ method: 'GET', url: target, headers }, call));
        }),

      withdraw:
        withdraw &&
        (async ({ effectKey, deliveredKey, reference = '' }, call) => {
          // An empty or dotted segment would aim the DELETE at the collection above.
          if (withdraw.url.includes('{reference}') && /^\.{0,2}$/.test(reference)) {
            return invalid('the receipt holds no reference to withdraw by');
          }
          const target = new URL(
            withdraw.url
              .replaceAll('{effectKey}', deliveredKey)
              .replaceAll('{reference}', encodeURIComponent(reference)),
          );
          return cause(
            { method: 'DELETE', url: target, headers: { ...headers, 'idempotency-key': effectKey } },
            call,
          );
        }),
    };
  },
};
