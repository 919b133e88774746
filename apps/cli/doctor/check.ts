import { rootMessage } from '../../../client/errors';

export interface Check {
  name: string;
  /** `warning`: it works, with a risk. `skipped`: an earlier failure leaves it unknown. */
  status: 'ok' | 'warning' | 'failed' | 'skipped';
  found: string;
  remedy?: string;
}

export type Finding = string | Omit<Check, 'name'>;

export const failed = (found: string, remedy: string): Finding => ({ status: 'failed', found, remedy });
export const warning = (found: string, remedy: string): Finding => ({ status: 'warning', found, remedy });

/** A string means that all is well. `remedy` is for whatever `look` throws. */
export async function check(
  name: string,
  remedy: string,
  look: () => Finding | Promise<Finding>,
): Promise<Check> {
  try {
    const finding = await look();
    return typeof finding === 'string' ? { name, status: 'ok', found: finding } : { name, ...finding };
  } catch (error) {
    return { name, status: 'failed', found: rootMessage(error), remedy };
  }
}

export const skipped = (names: string[], because: string): Check[] =>
  names.map((name) => ({ name, status: 'skipped', found: because }));
