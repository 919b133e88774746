import { SECOND } from '../../protocol/duration';

/** npm passes on a Ctrl-C that the terminal has already sent us, so one press can arrive twice. */
const SAME_PRESS_MS = SECOND;

/** Resolves at the first request to stop. A later one ends the process at once. */
export function stopRequested(): Promise<void> {
  return new Promise((resolve) => {
    let firstAt: number | undefined;
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
      process.on(signal, () => {
        firstAt ??= Date.now();
        if (signal === 'SIGINT' && Date.now() - firstAt > SAME_PRESS_MS) process.exit(130);
        resolve();
      });
    }
  });
}
