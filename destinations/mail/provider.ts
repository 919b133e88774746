// What the adapters for mail providers' HTTP APIs have in common.
import type { z } from 'zod';
import { isInClear } from '../../config/insecure';
import { httpUrl } from '../http/settings';
import type { Mailbox } from './params';

/** For a URL that is sent a credential. */
export const secureUrl: z.ZodType<string, string> = httpUrl.refine(
  (url) => !isInClear(url),
  'must be https://, or its credentials would cross the network in clear',
);

export const spell = ({ name, address }: Mailbox): string =>
  name ? `"${name.replace(/["\\]/g, '\\$&')}" <${address}>` : address;

export const spellAll = (list: Mailbox[]): string[] | undefined =>
  list.length ? list.map(spell) : undefined;

/** The name of the tag, or of the metadata, under which an event returns the effect key. */
export const KEY_TAG = 'z29c';
