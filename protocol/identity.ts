import { hash } from 'node:crypto';
import canonicalize from 'canonicalize';
import { normaliseText } from './unicode';

const sha256 = (content: string | Uint8Array): string => hash('sha256', content);

/** `sha256:` and 64 hex digits. */
export const digestOfBytes = (bytes: Uint8Array): string => `sha256:${sha256(bytes)}`;

/** The digest of a value's RFC 8785 form, so key order and number spelling do not matter. */
export const digestOfJson = (value: unknown): string => `sha256:${sha256(canonicalize(value) ?? '')}`;

/** Hashing a JSON array keeps ("a:b", "c") apart from ("a", "b:c"). */
export const shortHash = (...parts: unknown[]): string => sha256(canonicalize(parts) ?? '').slice(0, 32);

export const WORKFLOW_ID = /^delivery-[0-9a-f]{32}$/;
export const DIGEST = /^sha256:[0-9a-f]{64}$/;

export const workflowIdOf = (subject: string, key: string): string =>
  `delivery-${shortHash('deliver', normaliseText(subject), normaliseText(key))}`;

export const batchIdOf = (subject: string, name: string): string =>
  `batch-${shortHash('batch', normaliseText(subject), normaliseText(name))}`;

/** The key under which a row's failed steps are sent again for the nth time. */
export const retryKey = (key: string, ordinal: number): string => (ordinal ? `${key}#retry-${ordinal}` : key);

export function splitRetryKey(key: string): [first: string, ordinal: number] {
  const [, first = key, ordinal = 0] = /^(.+)#retry-([1-9]\d{0,3})$/.exec(key) ?? [];
  return [first, Number(ordinal)];
}

export const effectKeyOf = (workflowId: string, stepId: string, generation: number): string =>
  shortHash('effect', workflowId, stepId, generation);

/** `ordinal` counts a step's withdrawals: one that was refused or cancelled may be followed by another. */
export const withdrawalKeyOf = (
  workflowId: string,
  stepId: string,
  ordinal: number,
  generation: number,
): string => shortHash('withdrawal', workflowId, stepId, ordinal, generation);
