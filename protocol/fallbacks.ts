// A step and its fallbacks form a chain, in a command as in a status. Workflows import this file, so it imports nothing.

/** Why a fallback's turn came: what became of the step that it stands in for. */
export const FALLBACK_CAUSES = ['failed', 'bounced', 'waived'] as const;
export type FallbackCause = (typeof FALLBACK_CAUSES)[number];

export interface Link {
  id: string;
  fallbackFor?: string;
}

export const hasFallbacks = (steps: Link[]): boolean => steps.some(({ fallbackFor }) => fallbackFor);

export const findFallback = <Step extends Link>({ id }: Link, steps: Step[]): Step | undefined =>
  steps.find(({ fallbackFor }) => fallbackFor && fallbackFor === id);

/** It ends even in a command that has yet to be checked for cycles. */
function follow<Step>(first: Step | undefined, next: (step: Step) => Step | undefined): Step[] {
  const found = new Set<Step>();
  for (let step = first; step && !found.has(step); step = next(step)) found.add(step);
  return [...found];
}

/** The step's fallback, then that one's, and so on. */
export const listFallbacks = <Step extends Link>(step: Link, steps: Step[]): Step[] =>
  follow(findFallback(step, steps), (each) => findFallback(each, steps));

/** The step that it stands in for, then the one that this stands in for, and so on. */
export function listPredecessors<Step extends Link>(step: Link, steps: Step[]): Step[] {
  const before = ({ fallbackFor }: Link): Step | undefined =>
    fallbackFor ? steps.find(({ id }) => id === fallbackFor) : undefined;
  return follow(before(step), before);
}

/** In the order of their turns, with the step itself. */
export const listChain = <Step extends Link>(step: Step, steps: Step[]): Step[] => [
  ...listPredecessors(step, steps).reverse(),
  step,
  ...listFallbacks(step, steps),
];

/** Only a bounce can release it, since a destination has taken the document. */
export const awaitsBounce = (step: Link, steps: (Link & { receipt?: object })[]): boolean =>
  listPredecessors(step, steps).some(({ receipt }) => receipt);
