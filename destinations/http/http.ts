import { createHash } from 'node:crypto';
import { unescape as decode } from 'node:querystring';
import { redactor } from '../../config/secrets';
import type { DestinationType, Finding, Outcome, Shipment } from '../adapter';
import { isLoopback } from '../loopback';
import { invalid } from '../outcomes';
import { factsOf, fill } from '../placeholders';
import { CREDENTIAL_NAME } from '../settings';
import { bodyOf, sortedEntries } from './body';
import { cause } from './cause';
import { exchange } from './exchange';
import { type HttpParams, httpParams, httpParamsFor, SET_BY_CONFIG, takenNames } from './params';
import { findingOf } from './replies';
import { type HttpSettings, httpSettings } from './settings';
import { signatureHeaders } from './signature';

const LOCATION = /^(https?:)?\//;

const urlOf = (template: string, values: Record<string, unknown>): URL =>
  new URL(fill(template, values, encodeURIComponent));

/** Of a reference that is a `Location` in the template's own collection, only the last segment is the id. */
function withdrawalUrl(template: string, values: Record<string, string>): URL {
  const { reference = '' } = values;
  if (template.includes('{reference}') && LOCATION.test(reference) && URL.canParse(reference, template)) {
    const path = new URL(reference, template).pathname.replace(/\/$/, '');
    const direct = urlOf(template, { ...values, reference: decode(path.split('/').at(-1) ?? '') });
    const upToId = urlOf(template.slice(0, template.indexOf('{reference}')), values).pathname;
    const isInCollection =
      new URL(reference, direct).origin === direct.origin &&
      path.length > upToId.length &&
      `${direct.pathname}/`.startsWith(`${path}/`);
    if (isInCollection) return direct;
  }
  return urlOf(template, values);
}

/** Of a query such as `?token=…`, each credential as it is written and as the server reads it. */
const credentialsInQuery = (url = ''): string[] =>
  [...url.matchAll(/[?&]([^=&]+)=([^&{]+)(?=&|$)/g)].flatMap(([, name = '', value = '']) =>
    CREDENTIAL_NAME.test(name) ? [value, decode(value)] : [],
  );

/** A `Location` may repeat secrets of the request's URL, and a reference is kept and shown. */
function safeReference(reference: string, redact: (text: string) => string): string {
  const [path = ''] = reference.split('?');
  if (!LOCATION.test(path) || redact(path) === path) return reference.replace(/\?.*/s, redact);
  // The last segment is all that a withdrawal needs.
  return redact(decode(path.replace(/\/$/, '').split('/').at(-1) ?? ''));
}

export const httpDestination: DestinationType<HttpSettings, HttpParams> = {
  settings: httpSettings,
  params: httpParams,
  paramsFor: httpParamsFor,
  open({ url, method, headers: stated, body, key, reference, signing, contract }, { rotates, secrets }) {
    const entries = Object.entries(stated);
    const isCredential = ([name, value]: [string, string]): boolean =>
      rotates('headers', name) || (CREDENTIAL_NAME.test(name) && !value.includes('{effectKey}'));
    const credentials = entries.filter(isCredential);
    const headersFor = (shipment: Shipment<unknown>): Record<string, string> =>
      Object.fromEntries([
        ['user-agent', 'z29c'],
        ...entries.map(([name, value]) => [
          name.toLowerCase(),
          fill(value, factsOf(shipment), encodeURIComponent),
        ]),
      ]);
    const signed = (id: string, bytes: Uint8Array = new Uint8Array()): Record<string, string> =>
      signing ? signatureHeaders(signing.secret, id, bytes) : {};
    const keyed = (effectKey: string): Record<string, string> => ({
      [key.header]: key.quoted ? `"${effectKey}"` : effectKey,
    });
    const { origin, pathname, protocol, hostname } = new URL(url);
    const { lookup, withdraw, replies } = contract ?? {};
    const inQueries = [url, lookup?.url, withdraw?.url].flatMap(credentialsInQuery);
    const redact = redactor([...secrets, ...inQueries]);
    const discreet = <Answer extends Outcome | Finding>(answer: Answer): Answer =>
      'reference' in answer && answer.reference
        ? { ...answer, reference: safeReference(answer.reference, redact) }
        : answer;
    const inClear = credentials.length > 0 && protocol === 'http:' && !isLoopback(hostname);

    return {
      endpoint: origin + pathname.replaceAll('%7B', '{').replaceAll('%7D', '}'),
      fingerprint: [
        url,
        Object.fromEntries(entries.filter((entry) => !isCredential(entry))),
        // As a list, since the order of fields is part of the request.
        { method, key, body: [body.type, Object.entries(body.fields)], signed: Boolean(signing) },
      ],
      secrets: [
        ...credentials.map(([, value]) => value.replace(/^\w+ /, '')),
        ...(signing?.secret ?? []),
        ...inQueries,
      ],
      warnings: inClear
        ? ['url: is http://, so the credentials in "headers" cross the network in clear']
        : [],
      claimsItself: true,
      withdrawsByReference: withdraw?.url.includes('{reference}'),

      async send(sending, call) {
        const target = urlOf(url, factsOf(sending));
        const taken = takenNames(body, target.searchParams);
        for (const [name, value] of sortedEntries(sending.params)) {
          // The schema has checked this too, unless the query or the body's type came from the environment.
          if (taken.includes(name)) return invalid(`params.${name}: ${SET_BY_CONFIG}`);
          if (body.type === 'raw') target.searchParams.set(name, String(value));
        }
        const { headers: about, bytes } = bodyOf(body, sending);
        const headers = {
          ...about,
          ...headersFor(sending),
          // A stated Content-Type would lose the boundary.
          ...(body.type === 'multipart' && about),
          ...keyed(sending.effectKey),
          ...signed(sending.effectKey, bytes),
          'content-digest': `sha-256=:${createHash('sha256').update(bytes).digest('base64')}:`,
        };
        return discreet(
          await cause({ method, url: target, headers, body: bytes }, call, { replies, reference }),
        );
      },

      lookup:
        lookup &&
        (async (shipment, call) => {
          const { effectKey } = shipment;
          // A cache in between could repeat an earlier "not found".
          const headers = { 'cache-control': 'no-cache', ...headersFor(shipment), ...signed(effectKey) };
          const reply = await exchange(
            { method: 'GET', url: urlOf(lookup.url, factsOf(shipment)), headers },
            call,
          );
          return discreet(findingOf(reply, effectKey, { reference, ...lookup }));
        }),

      withdraw:
        withdraw &&
        (async (withdrawing, call) => {
          const { effectKey, deliveredKey, reference = '' } = withdrawing;
          // An empty or dotted segment would aim the DELETE at the collection above.
          if (withdraw.url.includes('{reference}') && /^\.{0,2}$/.test(reference)) {
            return invalid('the receipt holds no reference to withdraw by');
          }
          const target = withdrawalUrl(withdraw.url, {
            ...factsOf(withdrawing),
            effectKey: deliveredKey,
            reference,
          });
          const headers = { ...headersFor(withdrawing), ...keyed(effectKey), ...signed(effectKey) };
          return cause({ method: withdraw.method, url: target, headers }, call, {
            replies: withdraw.replies,
          });
        }),
    };
  },
};
