import { createContext, useContext } from 'react';
import { type Session, type SignInRefusal, sessionSchema } from '../../protocol/api';
import { SECOND } from '../../protocol/duration';
import { createCell } from '../cell';
import { setClock } from './clock';
import { fetchBlob, fetchJson, problemIn, troubleOf } from './http';

const REOPEN_MS = 2 * SECOND;

export type SessionState =
  | { is: 'opening'; trouble?: string }
  | { is: 'signed-in'; session: Session }
  /** `wantsAnother`: the provider must not sign the last person in again unasked. */
  | { is: 'signed-out'; why?: string; wantsAnother?: boolean };

export const sessionState = createCell<SessionState>({ is: 'opening' });
export const SessionContext = createContext<Session | undefined>(undefined);

export function useSession(): Session {
  const session = useContext(SessionContext);
  if (!session) throw new Error('useSession was called outside a session');
  return session;
}

export function currentCaller(): string | undefined {
  const state = sessionState.get();
  return state.is === 'signed-in' ? state.session.id : undefined;
}

/** Throws if the token is refused. With none, it goes by the cookie. */
export async function signIn(token?: string): Promise<void> {
  const session = await fetchJson(sessionSchema, 'session', token ? { method: 'PUT', token } : {});
  setClock(session.now);
  sessionState.set({ is: 'signed-in', session });
}

export async function signOut(): Promise<void> {
  await fetchBlob('session', { method: 'DELETE', caller: currentCaller() });
  sessionState.set({ is: 'signed-out', wantsAnother: true });
}

/** Every failed call comes here, so that an ended session shows wherever it is met. */
export function noticeSignOut(error: unknown): void {
  if (problemIn(error, 'unauthenticated') && currentCaller())
    sessionState.set({ is: 'signed-out', why: 'Your session has ended.' });
}

/** What could never be a token would make `fetch` throw, which reads as an outage. */
export const isTokenShaped = (text: string): boolean => /^[\x21-\x7e]+$/.test(text);

function takeFromLink(name: string): string | undefined {
  const value = new URLSearchParams(location.hash.slice(1)).get(name);
  if (value === null) return undefined;
  history.replaceState(history.state, '', location.pathname + location.search);
  return isTokenShaped(value) ? value : undefined;
}

const REFUSALS = new Map<string | undefined, string>(
  Object.entries({
    stale: 'That sign-in took too long, was already used, or began in another browser. Try again.',
    provider:
      'Your company’s sign-in did not go through. Try again; if it fails, the gateway’s log says why.',
    'no-name': 'Your account did not give a confirmed name or address. Ask your operator.',
    'no-role': 'Your account has no role in Z29C. Ask your operator for one, or use another account.',
  } satisfies Record<SignInRefusal, string>),
);

export async function openSession(
  token = takeFromLink('token'),
  refusal = takeFromLink('sign-in'),
): Promise<void> {
  try {
    await signIn(token);
  } catch (error) {
    if (problemIn(error, 'unauthenticated')) {
      const why = token ? 'The token in this link was not accepted.' : REFUSALS.get(refusal);
      sessionState.set({ is: 'signed-out', why, wantsAnother: refusal?.startsWith('no-') });
      return;
    }
    sessionState.set({ is: 'opening', trouble: troubleOf(error) });
    setTimeout(() => openSession(token, refusal), REOPEN_MS);
  }
}
