// Keys expire by the gateway's clock, and a browser's may be days off.
import { SECOND } from '../../../protocol/duration';
import { createCell, useCell } from '../cell';

let offsetMs = 0;

export const now = (): number => Date.now() + offsetMs;

const tick = createCell(now());
setInterval(() => tick.set(now()), 5 * SECOND);

export function setClock(gatewayTime: string): void {
  offsetMs = Date.parse(gatewayTime) - Date.now();
  tick.set(now());
}

/** The time, for a component that must be drawn again as it passes. */
export function useNow(): number {
  useCell(tick);
  return now();
}
