import { createContext, type ReactNode, useContext, useEffect, useRef } from 'react';
import type { Problem } from '../../../protocol/problems';
import type { SavedRequest } from '../outbox/records';
import { useAnnouncement } from '../shell/announcer';
import { Notice } from '../ui/notice';
import { capitalised, humanised } from '../words/format';
import { readStepId } from './steps';

export const ProblemsContext = createContext<Problem[]>([]);
/** What is valid, but more often a slip than meant. It stops nothing. */
export const WarningsContext = createContext<Problem[]>([]);

export const fieldId = (path: string): string => `field-${path}`;

export const isWithin = ({ field }: Problem, path: string): boolean =>
  field === path || field.startsWith(`${path}.`) || field.startsWith(`${path}[`);

export const adviceFor = ([problem]: Problem[]): string | undefined =>
  problem &&
  `${capitalised(problem.message.replace(/^is required; add it$/, 'is required').replace(/^is /, 'this is '))}.`;

/** For the first problem at this path or inside it. */
export const useAdvice = (path: string): string | undefined =>
  adviceFor(useContext(ProblemsContext).filter((problem) => isWithin(problem, path)));

/** For a list, whose rows show their own problems. */
export const useOwnAdvice = (path: string): string | undefined =>
  adviceFor(useContext(ProblemsContext).filter(({ field }) => field === path));

/** `document.data.items[0].unitPrice` becomes "Items 1 › Unit price". */
export function fieldLabel(field: string, { deliveries }: SavedRequest): string {
  const places = field
    .replace(/^document\.(data\.|about\.)?|(?<=\])\.params|(?<=^attachments\[\d+\])\.data/g, '')
    .replace(/\[(\d+)\]/g, (_, index) => ` ${Number(index) + 1}`)
    .split('.')
    .map(humanised);
  const delivery = deliveries[Number(/^deliveries\[(\d+)\]/.exec(field)?.[1])];
  if (delivery) places[0] = readStepId(delivery);
  return places.join(' › ');
}

export const problemText = ({ field, message }: Problem, request: SavedRequest): string =>
  field ? `${fieldLabel(field, request)} ${message}.` : message;

/** The field itself, or the nearest that holds it. */
function focusField(path: string): void {
  // A row of a list has no control of its own, so its first field stands for it.
  const element =
    document.getElementById(fieldId(path)) ??
    document.querySelector<HTMLElement>(`[id^="${CSS.escape(fieldId(path))}."]`);
  const parent = path.replace(/(\.[^.[]*|\[\d+\])$/, '');
  if (element) element.focus();
  else if (parent !== path) focusField(parent);
}

interface ListProps {
  problems: Problem[];
  request: SavedRequest;
}

interface LinksProps {
  problems: Problem[];
  describe(problem: Problem): string;
}

/** Each leads to its field. */
export const ProblemLinks = ({ problems, describe }: LinksProps): ReactNode => (
  <ul>
    {problems.map((problem) => (
      <li key={problem.field + problem.message}>
        <button type="button" className="link" onClick={() => focusField(problem.field)}>
          {describe(problem)}
        </button>
      </li>
    ))}
  </ul>
);

/** Beside Submit, since a warning's field may be out of sight by then. */
export function WarningSummary({ problems, request }: ListProps): ReactNode {
  useAnnouncement(problems.map((problem) => problemText(problem, request)).join(' '));
  if (!problems.length) return null;
  return (
    <section aria-label="Warnings">
      <Notice tone="warning" title="You can submit, but check this first:">
        <ProblemLinks problems={problems} describe={(problem) => problemText(problem, request)} />
      </Notice>
    </section>
  );
}

/** Takes focus whenever `turn` changes, which is at each refused Submit. */
export function ProblemSummary({ problems, request, turn }: ListProps & { turn: number }): ReactNode {
  const summary = useRef<HTMLElement>(null);
  useEffect(() => {
    if (turn) summary.current?.focus();
  }, [turn]);
  if (!problems.length) return null;
  return (
    <section ref={summary} tabIndex={-1} aria-label="What must be corrected">
      <Notice tone="bad" title="Nothing was sent. Correct this first:">
        <ProblemLinks problems={problems} describe={(problem) => problemText(problem, request)} />
      </Notice>
    </section>
  );
}
