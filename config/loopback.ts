import { isIPv4 } from 'node:net';

/** Whether traffic to this host stays on the machine. No other name counts: DNS could move it. */
export const isLoopback = (hostname: string): boolean =>
  ['localhost', '::1', '[::1]'].includes(hostname.toLowerCase()) ||
  (isIPv4(hostname) && hostname.startsWith('127.'));
