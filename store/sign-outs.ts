// Sessions that were signed out before their time. Gateways share nothing but the store.
import { DAY } from '../protocol/duration';
import { encodeRecord } from './records';
import type { Store } from './store';

const SIGN_OUTS = 'sign-outs/';
/** A gateway whose clock is behind still takes the session for current. */
const CLOCK_MARGIN_MS = DAY;

export interface SessionName {
  /** A hash, from which no cookie can be made. */
  id: string;
  expiresAt: number;
}

const keyOf = ({ id, expiresAt }: SessionName): string => `${SIGN_OUTS}${Math.ceil(expiresAt)}-${id}.json`;

export async function writeSignOut(store: Store, session: SessionName): Promise<void> {
  await store.putIfAbsent(keyOf(session), encodeRecord({ v: 1 }));
}

export const isSignedOut = async (store: Store, session: SessionName): Promise<boolean> =>
  (await store.get(keyOf(session))) !== undefined;

export async function expireSignOuts(store: Store, now: number): Promise<void> {
  for await (const key of store.list(SIGN_OUTS)) {
    const expiresAt = Number.parseInt(key.slice(SIGN_OUTS.length), 10);
    if (expiresAt + CLOCK_MARGIN_MS < now) await store.delete(key);
  }
}
