import { createContext, useContext } from 'react';
import { type Session, type SignInRefusal, sessionSchema } from '../../../protocol/api';
import { SECOND } from '../../../protocol/duration';
import { createCell } from '../cell';
import { replaceQuietly, showOwnAddress } from './address';
import { now, setClock } from './clock';
import { fetchBlob, fetchJson, problemIn } from './http';
import { setVault, Vault } from './vault';

const REOPEN_MS = 2 * SECOND;
const ENDED = 'Your session has ended.';
const UNTOLD =
  'You are signed out here, but the gateway has yet to confirm it. Leave this page open until it has.';
/** In localStorage: the end of the last session that was signed out, which tells it from any later one. */
const LEFT = 'z29c signed out';

export type SessionState =
  | { is: 'opening'; error?: unknown }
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

/** The session that the browser's cookie holds; nothing after a sign-out. */
type Cookie = { id: string; endsAt: number } | undefined;

/** Set by this page's first session, and never unset. */
let held: Cookie;
let left: number | undefined;
const otherTabs = new BroadcastChannel('z29c-session');

function clearPage(state: SessionState): void {
  setVault(undefined);
  showOwnAddress();
  sessionState.set(state);
}

const endSession = (why?: string): void => clearPage({ is: 'signed-out', why });

otherTabs.onmessage = ({ data }: MessageEvent<Cookie>) => {
  if (!currentCaller()) return;
  if (data?.id === currentCaller()) held = data;
  else endSession(ENDED);
};
// A tab that is hidden or offline hears nothing from the gateway.
setInterval(() => held && held.endsAt <= now() && currentCaller() && endSession(ENDED), SECOND);
// A page that the browser keeps for its Back button hears nothing at all.
addEventListener('pagehide', ({ persisted }) => {
  if (!persisted) return;
  setVault(undefined);
  sessionState.set({ is: 'opening' });
});
addEventListener('pageshow', ({ persisted }) => persisted && location.reload());

/** Throws if the token is refused. With none, it goes by the cookie. */
export async function signIn(token?: string): Promise<void> {
  const { browser, ...session } = await fetchJson(
    sessionSchema.required({ browser: true }),
    'session',
    token ? { method: 'PUT', token } : {},
  );
  const isFirst = !held;
  held = { id: session.id, endsAt: Date.parse(browser.endsAt) };
  if (wasLeft(held.endsAt)) return tellGateway(session.id);
  otherTabs.postMessage(held);
  setClock(session.now);
  if (session.id === currentCaller()) return showOwnAddress();
  if (!isFirst) {
    // Only a new page is sure to hold nothing of the last session, and to have none of its work under way.
    clearPage({ is: 'opening' });
    return location.reload();
  }
  setVault(new Vault(session.id, browser.storageKey));
  showOwnAddress();
  sessionState.set({ is: 'signed-in', session });
}

/** The page is cleared at once, also with no network. Only the gateway can remove the cookie. */
export function signOut(): void {
  if (!held) return;
  left = held.endsAt;
  try {
    localStorage.setItem(LEFT, String(left));
  } catch {
    // This page still knows.
  }
  otherTabs.postMessage(undefined);
  clearPage({ is: 'opening' });
  void tellGateway(held.id);
}

function wasLeft(endsAt: number): boolean {
  try {
    return endsAt === left || endsAt === Number(localStorage.getItem(LEFT));
  } catch {
    return false;
  }
}

function tellGateway(caller: string): Promise<void> {
  function onFailure(error: unknown): void {
    if (problemIn(error, 'unauthenticated')) endSession();
    else {
      endSession(UNTOLD);
      // The cookie may be a new session's by then, so it is read first.
      setTimeout(() => signIn().catch(onFailure), REOPEN_MS);
    }
  }
  return fetchBlob('session', { method: 'DELETE', caller }).then(() => endSession(), onFailure);
}

/** Every failed call comes here, so that an ended session shows wherever it is met. */
export function noticeSignOut(error: unknown): void {
  if (problemIn(error, 'unauthenticated') && currentCaller()) endSession(ENDED);
}

/** What could never be a token would make `fetch` throw, which reads as an outage. */
export const isTokenShaped = (text: string): boolean => /^[\x21-\x7e]+$/.test(text);

function takeFromLink(name: string): string | undefined {
  const value = new URLSearchParams(location.hash.slice(1)).get(name);
  if (value === null) return undefined;
  replaceQuietly(history.state, location.pathname + location.search);
  return isTokenShaped(value) ? value : undefined;
}

const REFUSALS = new Map<string | undefined, string>(
  Object.entries({
    stale: 'That sign-in took too long, was already used, or began in another browser. Try again.',
    provider:
      'Your company’s sign-in did not go through. Try again; if it fails, the gateway’s log says why.',
    'not-asked':
      'Your company’s sign-in did not ask who you are, so it may have taken you for the last person here. Try again; if it fails, ask your operator.',
    unverified: 'Your company’s sign-in has not confirmed your address. Ask your operator.',
    'too-many-groups':
      'Your account is in more groups than your company’s sign-in will list, so your roles are unknown. Ask your operator.',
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
    if (problemIn(error, 'unauthenticated', 'forbidden')) {
      const why = token ? 'The token in this link was not accepted.' : REFUSALS.get(refusal);
      endSession(problemIn(error, 'forbidden')?.detail ?? why);
      return;
    }
    if (!currentCaller()) sessionState.set({ is: 'opening', error });
    setTimeout(() => openSession(token, refusal), REOPEN_MS);
  }
}
