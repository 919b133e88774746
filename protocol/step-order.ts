// The order that `after` and `fallbackFor` give a command's steps.
import { findFallback, type Link, listFallbacks } from './fallbacks';
import { GENERATE_STEP } from './names';
import type { Problem } from './problems';

interface Ordered extends Link {
  after: string[];
  fallbackWithin?: string;
}

/** The IDs of the steps on whose ends its turn depends. A fallback's arrival meets `after` too. */
export const listPrerequisites = ({ after, fallbackFor }: Ordered, steps: Link[]): string[] => [
  ...after.flatMap((id) => [id, ...listFallbacks({ id }, steps).map((fallback) => fallback.id)]),
  ...(fallbackFor ? [fallbackFor] : []),
];

/** Each step follows its prerequisites. Those caught in a cycle are left out. */
export function inDependencyOrder<Step extends Ordered>(steps: Step[]): Step[] {
  const ordered = new Map<string, Step>();
  for (;;) {
    const ready = steps.filter(
      (step) => !ordered.has(step.id) && listPrerequisites(step, steps).every((id) => ordered.has(id)),
    );
    if (!ready.length) return [...ordered.values()];
    for (const step of ready) ordered.set(step.id, step);
  }
}

function* checkStep(step: Ordered, steps: Ordered[]): Iterable<[field: string, message: string]> {
  const { id, after, fallbackFor, fallbackWithin } = step;
  const find = (wanted: string): Ordered | undefined => steps.find((other) => other.id === wanted);
  const unknown = (name: string): string =>
    `"${name}" is not a delivery of this command; use one of: ${steps.map((other) => other.id).join(', ')}`;
  if (id === GENERATE_STEP) yield ['id', `"${id}" is reserved; give this delivery another id`];
  if (find(id) !== step) yield ['id', `"${id}" is used twice; give each delivery its own id`];
  for (const name of after) {
    const earlier = find(name);
    if (!earlier) yield ['after', unknown(name)];
    else if (name === fallbackFor)
      yield ['after', `waits for "${name}" to arrive, but a fallback goes only if that does not; remove it`];
    else if (earlier.fallbackFor)
      yield [
        'after',
        `"${name}" is a fallback, and may never go; name "${earlier.fallbackFor}", whose fallback's arrival counts too`,
      ];
  }
  if (!fallbackFor) {
    if (fallbackWithin) yield ['fallbackWithin', 'has no use without "fallbackFor"; remove it'];
    return;
  }
  const rival = findFallback({ id: fallbackFor }, steps);
  if (!find(fallbackFor)) yield ['fallbackFor', unknown(fallbackFor)];
  else if (fallbackFor === id)
    yield ['fallbackFor', 'names this same delivery; name the one that it stands in for'];
  else if (rival !== step)
    yield [
      'fallbackFor',
      `"${fallbackFor}" already has the fallback "${rival?.id}", and both would go; make this the fallback for that one`,
    ];
}

export function orderProblems(steps: Ordered[]): Problem[] {
  const problems = steps.flatMap((step, index) =>
    [...checkStep(step, steps)].map(([field, message]) => ({
      field: `deliveries[${index}].${field}`,
      message,
    })),
  );
  if (problems.length) return problems;
  const ordered = inDependencyOrder(steps);
  const stuck = steps.filter((step) => !ordered.includes(step));
  if (!stuck.length) return [];
  const links = [
    ...(stuck.some(({ after }) => after.length) ? ['"after"'] : []),
    ...(stuck.some(({ fallbackFor }) => fallbackFor) ? ['"fallbackFor"'] : []),
  ].join(' with ');
  const ids = stuck.map(({ id }) => id).join(', ');
  return [{ field: 'deliveries', message: `${links} makes a cycle among ${ids}; remove a link` }];
}
