// What the adapters for mail providers' HTTP APIs have in common.
import type { Mailbox } from './params';

export const formatMailbox = ({ name, address }: Mailbox): string =>
  name ? `"${name.replace(/["\\]/g, '\\$&')}" <${address}>` : address;

export const formatMailboxes = (list: Mailbox[]): string[] | undefined =>
  list.length ? list.map(formatMailbox) : undefined;

/** The name of the tag, or of the metadata, under which an event returns the effect key. */
export const KEY_TAG = 'z29c';
