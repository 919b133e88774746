import { createHmac, hash } from 'node:crypto';
import { unescape as decode } from 'node:querystring';
import { REDACTED, redactor } from '../../config/redactor';
import { SECOND } from '../../protocol/duration';
import type { DestinationType, Finding, Outcome, Shipment } from '../adapter';
import { plainEvents } from '../events';
import { invalid, REFERENCE_NOT_KEPT } from '../outcomes';
import { fill, placeholderValues } from '../placeholders';
import { CREDENTIAL_NAME } from '../settings';
import { buildBody, hasAttachments, sortedEntries } from './body';
import { exchange } from './exchange';
import { type HttpParams, httpParamsFor, isSetByConfig, SET_BY_CONFIG } from './params';
import { readFinding, requestEffect } from './replies';
import { type HttpSettings, httpSettings } from './settings';

const LOCATION = /^(https?:)?\//;

const fillUrl = (template: string, values: Record<string, unknown>): URL =>
  new URL(fill(template, values, encodeURIComponent));

/** Of a reference that is a `Location` in the template's own collection, only the last segment is the id. */
function withdrawalUrl(template: string, values: Record<string, string>): URL {
  const { reference = '' } = values;
  if (template.includes('{reference}') && LOCATION.test(reference) && URL.canParse(reference, template)) {
    const path = new URL(reference, template).pathname.replace(/\/$/, '');
    const direct = fillUrl(template, { ...values, reference: decode(path.split('/').at(-1) ?? '') });
    const upToId = fillUrl(template.slice(0, template.indexOf('{reference}')), values).pathname;
    const isInCollection =
      new URL(reference, direct).origin === direct.origin &&
      path.length > upToId.length &&
      `${direct.pathname}/`.startsWith(`${path}/`);
    if (isInCollection) return direct;
  }
  return fillUrl(template, values);
}

/** Of a query such as `?token=…`, each credential as it is written and as the server reads it. */
const credentialsInQuery = (url = ''): string[] =>
  [...url.matchAll(/[?&]([^=&]+)=([^&{]+)(?=&|$)/g)].flatMap(([, name = '', value = '']) =>
    CREDENTIAL_NAME.test(name) ? [value, decode(value)] : [],
  );

/** A `Location` may repeat secrets of the request's path. Its last segment is all that a withdrawal needs. */
function withoutSecretPath(reference: string, redact: (text: string) => string): string {
  const [path = ''] = reference.split('?');
  if (!LOCATION.test(path) || redact(path) === path) return reference;
  return decode(path.replace(/\/$/, '').split('/').at(-1) ?? '');
}

/**
 * Standard Webhooks headers, with a signature for each secret so that one can be rotated. Not made by the
 * standard's library, which reads the body as text and so would sign other bytes than a PDF's.
 */
function signatureHeaders(secrets: string[], id: string, body: Uint8Array): Record<string, string> {
  const timestamp = String(Math.floor(Date.now() / SECOND));
  const sign = (secret: string): string =>
    createHmac('sha256', Buffer.from(secret.slice('whsec_'.length), 'base64'))
      .update(`${id}.${timestamp}.`)
      .update(body)
      .digest('base64');
  return {
    'webhook-id': id,
    'webhook-timestamp': timestamp,
    'webhook-signature': secrets.map((secret) => `v1,${sign(secret)}`).join(' '),
  };
}

export const httpDestination: DestinationType<HttpSettings, HttpParams> = {
  settings: httpSettings,
  paramsFor: httpParamsFor,
  takesSeveralFiles: ({ written }) => hasAttachments(written.body),
  open(
    { url, method, headers: stated, body, key, reference, signing, events, contract },
    { rotates, secrets },
  ) {
    const entries = Object.entries(stated);
    const isCredential = ([name, value]: [string, string]): boolean =>
      rotates('headers', name) || (CREDENTIAL_NAME.test(name) && !value.includes('{effectKey}'));
    const credentials = entries.filter(isCredential);
    const headersFor = (shipment: Shipment<unknown>): Record<string, string> =>
      Object.fromEntries([
        ['user-agent', 'z29c'],
        ...entries.map(([name, value]) => [
          name.toLowerCase(),
          fill(value, placeholderValues(shipment), encodeURIComponent),
        ]),
      ]);
    const signed = (id: string, bytes: Uint8Array = new Uint8Array()): Record<string, string> =>
      signing ? signatureHeaders(signing.secret, id, bytes) : {};
    const keyed = (effectKey: string): Record<string, string> => ({
      [key.header]: key.quoted ? `"${effectKey}"` : effectKey,
    });
    const { origin, pathname } = new URL(url);
    const { lookup, withdraw, replies } = contract ?? {};
    const inQueries = [url, lookup?.url, withdraw?.url].flatMap(credentialsInQuery);
    const ownSecrets = [
      ...credentials.map(([, value]) => value.replace(/^\w+ /, '')),
      ...(signing?.secret ?? []),
      ...inQueries,
    ];
    const redact = redactor([...secrets, ...ownSecrets]);
    const withSafeReference = <Answer extends Outcome | Finding>(answer: Answer): Answer =>
      'reference' in answer && answer.reference
        ? { ...answer, reference: withoutSecretPath(answer.reference, redact) }
        : answer;

    return {
      ...plainEvents(events),
      endpoint: origin + pathname.replaceAll('%7B', '{').replaceAll('%7D', '}'),
      fingerprint: [
        url,
        Object.fromEntries(entries.filter((entry) => !isCredential(entry))),
        // As a list, since the order of fields is part of the request.
        { method, key, body: [body.type, Object.entries(body.fields)], signed: Boolean(signing) },
      ],
      secrets: ownSecrets,
      claimsItself: true,
      withdrawsByReference: withdraw?.url.includes('{reference}'),

      async send(sending, call) {
        const target = fillUrl(url, placeholderValues(sending));
        const isTaken = isSetByConfig(body, target.searchParams);
        for (const [name, value] of sortedEntries(sending.params)) {
          // The schema misses a query from the environment, and lets an older step's params pass.
          if (isTaken(name)) return invalid(`params.${name}: ${SET_BY_CONFIG}`);
          if (body.type === 'raw') target.searchParams.set(name, String(value));
        }
        const { headers: about, bytes } = buildBody(body, sending);
        const headers = {
          ...about,
          ...headersFor(sending),
          // A stated Content-Type would lose the boundary.
          ...(body.type === 'multipart' && about),
          ...keyed(sending.effectKey),
          ...signed(sending.effectKey, bytes),
          'content-digest': `sha-256=:${hash('sha256', bytes, 'base64')}:`,
        };
        return withSafeReference(
          await requestEffect({ method, url: target, headers, body: bytes }, call, { replies, reference }),
        );
      },

      lookup:
        lookup &&
        (async (shipment, call) => {
          const { effectKey } = shipment;
          // A cache in between could repeat an earlier "not found".
          const headers = { 'cache-control': 'no-cache', ...headersFor(shipment), ...signed(effectKey) };
          const reply = await exchange(
            { method: 'GET', url: fillUrl(lookup.url, placeholderValues(shipment)), headers },
            call,
          );
          return withSafeReference(readFinding(reply, effectKey, { reference, ...lookup }));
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
            ...placeholderValues(withdrawing),
            effectKey: deliveredKey,
            reference,
          });
          if (target.href.includes(encodeURIComponent(REDACTED))) return REFERENCE_NOT_KEPT;
          const headers = { ...headersFor(withdrawing), ...keyed(effectKey), ...signed(effectKey) };
          return requestEffect({ method: withdraw.method, url: target, headers }, call, {
            replies: withdraw.replies,
            withdrawal: true,
          });
        }),
    };
  },
};
