import type { EffectCall, Outcome } from '../adapter';
import { tryLater } from '../outcomes';
import { exchange, type HttpRequest, NothingSentError } from './exchange';
import { outcomeOf, type ReplyReading } from './replies';

/** Makes a request that may have an effect. It is claimed once the connection stands. */
export async function cause(request: HttpRequest, call: EffectCall, reading: ReplyReading): Promise<Outcome> {
  try {
    return outcomeOf(await exchange(request, call), reading);
  } catch (error) {
    if (error instanceof NothingSentError) return tryLater(error.message);
    throw error;
  }
}
