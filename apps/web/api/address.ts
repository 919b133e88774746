// An address can hold a search or a batch's name, and a tab's history outlasts a session. So each entry of the history
// carries its address sealed, and shows the first page to all but its owner.
import { currentVault, type Sealed } from './vault';

const PARKED = 'z29c address';

/** The router wraps `history.replaceState` to send an event, which would bring us back here. */
export const replaceQuietly = (state: unknown, address?: string): void =>
  History.prototype.replaceState.call(history, state, '', address);

const sealedAddress = (): Sealed | undefined => history.state?.address;

function sealAddress(): void {
  const address = currentVault()?.seal(location.pathname + location.search);
  // A link with a token is for whoever it signs in.
  if (address && !location.hash.startsWith('#token=')) replaceQuietly({ ...history.state, address });
}

/** Gives the entry its address if that is the signed-in person's, and hides it if not. */
export function showOwnAddress(): void {
  const address = sealedAddress();
  const own = address && currentVault()?.open(address);
  if (!address) sealAddress();
  else if (typeof own === 'string') replaceQuietly(history.state, own);
  else replaceQuietly({ address }, '/');
}

/** Before the trip to the provider, which comes back to a new entry. */
export function parkAddress(): void {
  sessionStorage.setItem(PARKED, JSON.stringify(sealedAddress() ?? null));
}

/** Call it before the router starts, so that the router never sees another person's address. */
export function guardAddresses(): void {
  addEventListener('pushState', sealAddress);
  addEventListener('replaceState', sealAddress);
  addEventListener('popstate', showOwnAddress);
  try {
    const address = JSON.parse(sessionStorage.getItem(PARKED) ?? 'null');
    sessionStorage.removeItem(PARKED);
    if (address && location.pathname + location.search === '/') replaceQuietly({ address });
  } catch {
    // A browser that allows no storage starts at the first page.
  }
}
