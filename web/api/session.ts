import { createContext, useContext } from 'react';
import { type Session, sessionSchema } from '../../protocol/api';
import { SECOND } from '../../protocol/duration';
import { createCell } from '../cell';
import { setClock } from './clock';
import { fetchBlob, fetchJson, problemIn, troubleOf } from './http';

const REOPEN_MS = 2 * SECOND;

export type SessionState =
  | { is: 'opening'; trouble?: string }
  | { is: 'signed-in'; session: Session }
  | { is: 'signed-out'; why?: string };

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
  sessionState.set({ is: 'signed-out' });
}

/** Every failed call comes here, so that an ended session shows wherever it is met. */
export function noticeSignOut(error: unknown): void {
  if (problemIn(error, 'unauthenticated') && currentCaller())
    sessionState.set({ is: 'signed-out', why: 'Your session has ended.' });
}

/** What could never be a token would make `fetch` throw, which reads as an outage. */
export const isTokenShaped = (text: string): boolean => /^[\x21-\x7e]+$/.test(text);

function takeTokenFromLink(): string | undefined {
  const token = new URLSearchParams(location.hash.slice(1)).get('token');
  if (token === null) return undefined;
  history.replaceState(history.state, '', location.pathname + location.search);
  return isTokenShaped(token) ? token : undefined;
}

export async function openSession(token = takeTokenFromLink()): Promise<void> {
  try {
    await signIn(token);
  } catch (error) {
    if (problemIn(error, 'unauthenticated')) {
      sessionState.set({ is: 'signed-out', why: token && 'The token in this link was not accepted.' });
      return;
    }
    sessionState.set({ is: 'opening', trouble: troubleOf(error) });
    setTimeout(() => openSession(token), REOPEN_MS);
  }
}
