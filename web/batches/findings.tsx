// What is wrong or doubtful in a sheet, by row.
import type { ReactNode } from 'react';
import type { Findings, Fix } from '../../protocol/batch-api';
import { Card } from '../ui/card';
import { Choice, Field } from '../ui/field';
import { Notice } from '../ui/notice';
import { capitalised, counted, number } from '../words/format';
import { inFormWords } from './api';

type Finding = Findings['first'][number];

const placeOf = ({ row, column }: Omit<Finding, 'message'>): string =>
  row ? `Row ${row}${column ? `, ${column}` : ''}` : '';

const findingText = (finding: Finding): string =>
  finding.row
    ? `${placeOf(finding)}: ${inFormWords(finding.message)}`
    : capitalised(inFormWords(finding.message).replace(/^document\.data\./, ''));

const More = ({ count, first }: Findings): ReactNode =>
  count > first.length && <p className="hint">And {number(count - first.length)} more.</p>;

export function Warnings({
  warnings,
  title = counted(warnings.count, 'warning'),
}: {
  warnings: Findings;
  title?: string;
}): ReactNode {
  if (!warnings.count) return null;
  return (
    <Notice tone="warning" title={title}>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, which a keyboard must be able to do */}
      <ul className="warnings" aria-label="Warnings" tabIndex={0}>
        {warnings.first.map((warning) => (
          <li key={findingText(warning)}>{findingText(warning)}</li>
        ))}
      </ul>
      <More {...warnings} />
    </Notice>
  );
}

interface FixProps {
  fixes: Fix[];
  onChange(fixes: Fix[]): void;
}

const isAt = (fix: Fix, { row, column }: Omit<Finding, 'message'>): boolean =>
  fix.row === row && fix.column === column;

function Remedy({ row, column, fixes, onChange }: FixProps & Pick<Fix, 'row' | 'column'>): ReactNode {
  const others = (place: Fix): Fix[] => fixes.filter((fix) => !isAt(fix, place));
  return (
    <div className="stack">
      {column && (
        <Field label={`New value for row ${row}, ${column}`}>
          {(control) => (
            <input
              {...control}
              dir="auto"
              value={fixes.find((fix) => isAt(fix, { row, column }))?.value ?? ''}
              onChange={({ target: { value } }) =>
                onChange([...others({ row, column }), ...(value ? [{ row, column, value }] : [])])
              }
            />
          )}
        </Field>
      )}
      <Choice
        label={`Leave row ${row} out`}
        checked={fixes.some((fix) => isAt(fix, { row }))}
        onChange={(on) => onChange([...others({ row }), ...(on ? [{ row }] : [])])}
      />
    </div>
  );
}

/** `headings`: a problem of several cells together names no column that could be typed over. */
export function Problems({
  problems,
  headings,
  ...fixing
}: FixProps & { problems: Findings; headings: string[] }): ReactNode {
  return (
    <Card title={`${counted(problems.count, 'problem')} to put right first`}>
      <p className="muted">
        Type over a cell here, and check again. Or correct the file and choose it again, which drops what was
        typed over.
      </p>
      <ul className="rows findings" aria-label="Problems">
        {problems.first.map((problem) => (
          <li key={findingText(problem)}>
            <p>{findingText(problem)}</p>
            {problem.row && (
              <Remedy
                row={problem.row}
                column={
                  problem.column?.includes(', ') && !headings.includes(problem.column)
                    ? undefined
                    : problem.column
                }
                {...fixing}
              />
            )}
          </li>
        ))}
      </ul>
      <More {...problems} />
    </Card>
  );
}

/** They stay in sight once their problems have gone, since the file itself still has the old cells. */
export function Changes({ fixes, onChange }: FixProps): ReactNode {
  if (!fixes.length) return null;
  return (
    <Notice tone="info" title="Changed here, and not in your file">
      <ul>
        {fixes.map((fix) => (
          <li key={placeOf(fix)}>
            {placeOf(fix)}:{' '}
            {fix.column ? <bdi>{fix.value}</bdi> : 'left out, so its document lacks it or is not made'}.{' '}
            <button
              type="button"
              className="link"
              onClick={() => onChange(fixes.filter((other) => other !== fix))}
            >
              Undo<span className="unseen"> for {placeOf(fix)}</span>
            </button>
          </li>
        ))}
      </ul>
    </Notice>
  );
}
