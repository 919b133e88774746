// The memo names generations, which take less room than keys. Workflows import this file, so it cannot use the
// hash in identity.ts, which is Node's.
import { hash } from 'fast-sha256';
import type { EffectView, StepView } from './snapshot';
import { hadNoEffect } from './states';

/** How far the search for a key's place goes. Each generation and each withdrawal takes a person's decision. */
export const MAX_WITHDRAWALS = 20;
export const MAX_GENERATIONS = 200;

export const upTo = (last: number): number[] => Array.from({ length: last }, (_, index) => index + 1);

function keyOf(...parts: (string | number)[]): string {
  const bytes = hash(new TextEncoder().encode(JSON.stringify(parts))).slice(0, 16);
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, '0')).join('');
}

/** For a view without `doubts`, as every one of 0.1.0 is. It may name too many generations, but never too few. */
function assumedDoubts({ state, reason, receipt, duplicates = [] }: EffectView, current: number): number[] {
  if (hadNoEffect(state) || state === 'standby') return [];
  const isUnsent = state === 'waiting' || state === 'blocked' || (state === 'sending' && current === 1);
  if (!receipt) return upTo(isUnsent ? current - 1 : current);
  const mayBeMore = reason?.code === 'possible-duplicate' || duplicates.length || receipt.via === 'manual';
  if (!mayBeMore || current <= 1 + duplicates.length) return [];
  const confirmed = [receipt, ...duplicates].filter(({ via }) => via !== 'manual');
  return upTo(current).filter((each) => !confirmed.some(({ generation }) => generation === each));
}

/** `series`: what may precede the generation in the effect's keys. */
function keysOf(effect: EffectView, series: (string | number)[][]): string[] {
  if (!effect.attempts || effect.doubts?.length === 0) return [];
  for (let current = 1; current <= MAX_GENERATIONS; current++) {
    const parts = series.find((each) => keyOf(...each, current) === effect.effectKey);
    if (parts) return (effect.doubts ?? assumedDoubts(effect, current)).map((each) => keyOf(...parts, each));
  }
  // A later release may derive its keys in another way.
  return (effect.doubts ?? assumedDoubts(effect, 1)).length ? [effect.effectKey] : [];
}

/** The keys under which the document may have arrived with no receipt to show for it, oldest first. */
export const sendKeysInDoubt = (workflowId: string, step: StepView): string[] =>
  keysOf(step, [['effect', workflowId, step.id]]);

export const withdrawalKeysInDoubt = (workflowId: string, stepId: string, withdrawal: EffectView): string[] =>
  keysOf(
    withdrawal,
    upTo(MAX_WITHDRAWALS).map((ordinal) => ['withdrawal', workflowId, stepId, ordinal]),
  );
