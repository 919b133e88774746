// Changes to the steps of a form or of a mapping, which keep `after` and `fallbackFor` whole.
import { type Link, listFallbacks, listPredecessors } from '../../../protocol/fallbacks';
import { orderProblems } from '../../../protocol/step-order';

export interface Step {
  id?: string;
  destination: string;
  after?: string[];
  fallbackFor?: string;
  fallbackWithin?: string;
}

/** The steps that are sent, and those that were unticked, with what was typed for them. */
export interface Ticked<Each extends Step> {
  steps: Each[];
  unticked: Each[];
}

export const readStepId = ({ id, destination }: Step): string => id ?? destination;

/** Such as "mail, post (fallback)". */
export const formatDestinations = (steps: Step[]): string =>
  steps
    .map(({ destination, fallbackFor }) => (fallbackFor ? `${destination} (fallback)` : destination))
    .join(', ');

const toLinks = (steps: Step[]): (Link & { after: string[] })[] =>
  steps.map((step) => ({
    id: readStepId(step),
    after: [step.after ?? []].flat(),
    fallbackFor: step.fallbackFor,
  }));

export const isInOrder = (steps: Step[]): boolean => !orderProblems(toLinks(steps)).length;

const unlink = <Each extends Step>(step: Each): Each =>
  step.fallbackFor ? { ...step, fallbackFor: undefined, fallbackWithin: undefined } : step;

/** Each of them, and then its fallbacks. */
function withFallbacks<Each extends Step>(some: Each[], all: Each[]): Each[] {
  const ids = toLinks(some).flatMap((link) => listFallbacks(link, toLinks(all)).map(({ id }) => id));
  return [...new Set([...some, ...all.filter((step) => ids.includes(readStepId(step)))])];
}

/** A chain closes up around a step that is left out, and whatever waited for the chain still does. */
export function keepSteps<Each extends Step>(steps: Each[], isWanted: (step: Each) => boolean): Each[] {
  const links = toLinks(steps);
  const kept = steps.filter(isWanted);
  const isKept = ({ id }: Link): boolean => kept.some((step) => readStepId(step) === id);
  return kept.map((step) => {
    const fallbackFor = listPredecessors({ ...step, id: readStepId(step) }, links).find(isKept)?.id;
    const after =
      step.after &&
      [step.after].flat().flatMap((id) => [{ id }, ...listFallbacks({ id }, links)].find(isKept)?.id ?? []);
    return { ...(fallbackFor ? { ...step, fallbackFor } : unlink(step)), ...(after && { after }) };
  });
}

/** Their fallbacks go with them, since these would otherwise be sent in any case. */
function remove<Each extends Step>({ steps, unticked }: Ticked<Each>, some: Each[]): Ticked<Each> {
  const gone = withFallbacks(some, steps);
  const ids = gone.map(readStepId);
  // One that is removed by itself must not come back with the step that it stood in for.
  const kept = gone.map((step) => (ids.includes(step.fallbackFor ?? '') ? step : unlink(step)));
  return {
    steps: keepSteps(steps, (step) => !gone.includes(step)),
    unticked: [...unticked.filter((step) => !ids.includes(readStepId(step))), ...kept],
  };
}

/** A destination comes back as it was unticked, with its fallbacks. */
export function tick<Each extends Step>(
  ticked: Ticked<Each>,
  destination: string,
  on: boolean,
): Ticked<Each> {
  const { steps, unticked } = ticked;
  const isOwn = (step: Step): boolean => step.destination === destination;
  if (!on) return remove(ticked, steps.filter(isOwn));
  const back = withFallbacks(unticked.filter(isOwn), unticked);
  const ids = back.map(readStepId);
  const added = back.length
    ? back.map((step) => (ids.includes(step.fallbackFor ?? '') ? step : unlink(step)))
    : [{ destination } as Each];
  return {
    steps: keepSteps([...steps, ...added], () => true),
    unticked: unticked.filter((step) => !back.includes(step)),
  };
}

/** `fallback` is a step's ID, or a destination, which is then ticked. The step's former fallback is unticked. */
export function setFallback<Each extends Step>(
  ticked: Ticked<Each>,
  id: string,
  fallback?: string,
): Ticked<Each> {
  const cleared = remove(
    ticked,
    ticked.steps.filter(({ fallbackFor }) => fallbackFor === id),
  );
  if (!fallback) return cleared;
  const isChosen = (step: Step): boolean => readStepId(step) === fallback;
  const destination = cleared.unticked.find(isChosen)?.destination ?? fallback;
  const { steps, unticked } = cleared.steps.some(isChosen) ? cleared : tick(cleared, destination, true);
  const chosen = steps.find(isChosen) ?? steps[cleared.steps.length];
  return { steps: steps.map((step) => (step === chosen ? { ...step, fallbackFor: id } : step)), unticked };
}

/** What can stand in for the step: neither another step's fallback, nor anything that would make a cycle. */
export function listFallbackChoices(steps: Step[], id: string, destinations: string[]): string[] {
  const own = listFallbacks({ id }, toLinks(steps)).map((link) => link.id);
  const free = steps.filter((step) => !step.fallbackFor || own.includes(readStepId(step))).map(readStepId);
  const unused = destinations.filter((name) => !steps.some(({ destination }) => destination === name));
  return [...free, ...unused].filter(
    (choice) => choice === own[0] || isInOrder(setFallback({ steps, unticked: [] }, id, choice).steps),
  );
}
