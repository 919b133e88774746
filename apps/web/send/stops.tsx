import { type ReactNode, useEffect, useRef } from 'react';
import type { Capabilities } from '../../../protocol/api';
import { withDefaults } from '../../../protocol/defaults';
import { filesOf, inFile } from '../../../protocol/files';
import type { Problem } from '../../../protocol/problems';
import { findStops, STOP_KINDS, type StopKind } from '../../../protocol/stops';
import type { SavedRequest } from '../outbox/records';
import { type Allowance, StopNotice } from '../ui/stops';
import { templateNamed } from './draft';
import { ProblemLinks } from './problems';

export interface FormStop {
  kind: StopKind;
  findings: Problem[];
}

/** They are found here, so that a form which is submitted with no network is stopped too. */
export function findFormStops(request: SavedRequest, capabilities: Capabilities): FormStop[] {
  const files = filesOf(request).map(({ template, data }) => {
    const { schema, defaults } = templateNamed(template, capabilities) ?? {};
    return schema ? findStops(schema, withDefaults(data, defaults)) : [];
  });
  return STOP_KINDS.map((kind) => ({
    kind,
    findings: files.flatMap((stops, position) =>
      inFile(
        position,
        stops.filter((stop) => stop.kind === kind),
      ),
    ),
  })).filter(({ findings }) => findings.length);
}

/** Takes focus whenever `turn` changes, which is at each Submit that they stop. */
export function FormStops({
  stops,
  allowance,
  turn,
}: {
  stops: FormStop[];
  allowance: Allowance;
  turn: number;
}): ReactNode {
  const section = useRef<HTMLElement>(null);
  useEffect(() => {
    if (turn) section.current?.focus();
  }, [turn]);
  if (!stops.length) return null;
  return (
    <section ref={section} className="stack" tabIndex={-1} aria-label="Likely slips">
      {stops.map((stop) => (
        <StopNotice key={stop.kind} found={stop} allowance={allowance}>
          <ProblemLinks problems={stop.findings} describe={({ message }) => `${message}.`} />
        </StopNotice>
      ))}
      {!stops.every(allowance.isAllowed) && (
        <p className={turn ? 'error' : 'hint'}>
          Nothing is sent until you correct this, or tick that you mean it.
        </p>
      )}
    </section>
  );
}
