import { createContext, type ReactNode, useEffect, useRef } from 'react';
import type { Problem } from '../../protocol/problems';
import type { SavedRequest } from '../outbox/records';
import { Notice } from '../ui/notice';
import { capitalised, humanised } from '../words/format';
import { stepIdOf } from './draft';

export const ProblemsContext = createContext<Problem[]>([]);

export const fieldId = (path: string): string => `field-${path}`;

export const isWithin = ({ field }: Problem, path: string): boolean =>
  field === path || field.startsWith(`${path}.`) || field.startsWith(`${path}[`);

export const adviceFor = ([problem]: Problem[]): string | undefined =>
  problem &&
  `${capitalised(problem.message.replace(/^is required; add it$/, 'is required').replace(/^is /, 'this is '))}.`;

/** `document.data.items[0].unitPrice` becomes "Items 1 › Unit price". */
export function problemText({ field, message }: Problem, { deliveries }: SavedRequest): string {
  const places = field
    .replace(/^document\.(data\.)?|(?<=\])\.params/g, '')
    .replace(/\[(\d+)\]/g, (_, index) => ` ${Number(index) + 1}`)
    .split('.')
    .map(humanised);
  const delivery = deliveries[Number(/^deliveries\[(\d+)\]/.exec(field)?.[1])];
  if (delivery) places[0] = stepIdOf(delivery);
  return field ? `${places.join(' › ')} ${message}.` : message;
}

/** The field itself, or the nearest that holds it. */
function focusField(path: string): void {
  const element = document.getElementById(fieldId(path));
  const parent = path.replace(/(\.[^.[]*|\[\d+\])$/, '');
  if (element) element.focus();
  else if (parent !== path) focusField(parent);
}

interface SummaryProps {
  problems: Problem[];
  request: SavedRequest;
  turn: number;
}

/** Takes focus whenever `turn` changes, which is at each refused Submit. */
export function ProblemSummary({ problems, request, turn }: SummaryProps): ReactNode {
  const summary = useRef<HTMLElement>(null);
  useEffect(() => {
    if (turn) summary.current?.focus();
  }, [turn]);
  if (!problems.length) return null;
  return (
    <section ref={summary} tabIndex={-1} aria-label="What must be corrected">
      <Notice tone="bad" title="Nothing was sent. Correct this first:">
        <ul>
          {problems.map((problem) => (
            <li key={problem.field + problem.message}>
              <button type="button" className="link" onClick={() => focusField(problem.field)}>
                {problemText(problem, request)}
              </button>
            </li>
          ))}
        </ul>
      </Notice>
    </section>
  );
}
