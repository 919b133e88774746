// What is wrong or doubtful in a sheet, by row.
import type { ReactNode } from 'react';
import type { Check, Findings, Fix, StopsOfKind } from '../../../protocol/batch-api';
import { Card } from '../ui/card';
import { Choice, TextField } from '../ui/field';
import { Notice } from '../ui/notice';
import { type Allowance, StopNotice } from '../ui/stops';
import { capitalised, counted, humanised, number } from '../words/format';

type Finding = Findings['first'][number];

const formatPlace = ({ row, column }: Omit<Finding, 'message'>): string =>
  row ? `Row ${row}${column ? `, ${column}` : ''}` : '';

const findingText = (finding: Finding): string =>
  [formatPlace(finding), `${capitalised(finding.message)}.`].filter(Boolean).join(' · ');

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

/** `only`: the row is one too many, so the rest of its document is right without it. */
function FixFields({ row, column, only, fixes, onChange }: FixProps & Omit<Fix, 'value'>): ReactNode {
  const others = (place: Fix): Fix[] => fixes.filter((fix) => !isAt(fix, place));
  const leftOut = fixes.find((fix) => isAt(fix, { row }));
  return (
    <div className="stack">
      {column && (
        <TextField
          label={`New value for row ${row}, ${column}`}
          value={fixes.find((fix) => isAt(fix, { row, column }))?.value ?? ''}
          onChange={(value) =>
            onChange([...others({ row, column }), ...(value ? [{ row, column, value }] : [])])
          }
        />
      )}
      <Choice
        label={`Leave row ${row} out`}
        hint={!(leftOut ?? { only }).only && 'Its whole document stays out.'}
        checked={Boolean(leftOut)}
        onChange={(on) => onChange([...others({ row }), ...(on ? [{ row, only }] : [])])}
      />
      {leftOut && (
        <Choice
          label={`Send its document without row ${row}`}
          checked={Boolean(leftOut.only)}
          onChange={(on) => onChange([...others({ row }), { row, only: on }])}
        />
      )}
    </div>
  );
}

/** `headings`: a finding of several cells together names no column that could be typed over. */
type SheetFixProps = FixProps & { headings: string[] };

function FindingList({
  label,
  findings,
  headings,
  ...fixing
}: SheetFixProps & Pick<Fix, 'only'> & { label: string; findings: Findings }): ReactNode {
  return (
    <>
      <ul className="rows findings" aria-label={label}>
        {findings.first.map((finding) => (
          <li key={findingText(finding)}>
            <p>{findingText(finding)}</p>
            {finding.row && (
              <FixFields
                row={finding.row}
                column={
                  finding.column?.includes(', ') && !headings.includes(finding.column)
                    ? undefined
                    : finding.column
                }
                {...fixing}
              />
            )}
          </li>
        ))}
      </ul>
      <More {...findings} />
    </>
  );
}

export function Problems({ problems, ...fixing }: SheetFixProps & { problems: Findings }): ReactNode {
  return (
    <Card title={`${counted(problems.count, 'problem')} to put right first`}>
      <p className="muted">
        Type over a cell here, and check again. Or correct the file and choose it again, which drops what was
        typed over.
      </p>
      <FindingList label="Problems" findings={problems} {...fixing} />
    </Card>
  );
}

export function SheetStops({
  stops,
  allowance,
  ...fixing
}: SheetFixProps & { stops: StopsOfKind[]; allowance: Allowance }): ReactNode {
  if (!stops.length) return null;
  return (
    <Card title="Likely slips">
      <p className="muted">
        Nothing is sent until you have mended each of these and checked again, or ticked that you mean it.
      </p>
      {stops.map((stop) => (
        <StopNotice key={stop.kind} found={stop} allowance={allowance}>
          <FindingList
            label={humanised(stop.kind)}
            findings={stop}
            only={stop.kind === 'doubled-line'}
            {...fixing}
          />
        </StopNotice>
      ))}
    </Card>
  );
}

export function UnusedColumns({ names = [] }: { names?: string[] }): ReactNode {
  if (!names.length) return null;
  return (
    <Notice
      tone="warning"
      title={`${counted(names.length, 'column')} of the file ${names.length > 1 ? 'are' : 'is'} not used`}
    >
      <p>
        <bdi>{names.join(' · ')}</bdi>
      </p>
      <p>If one changes what is billed, match it to a field above, and check again.</p>
    </Notice>
  );
}

function FileNames({ label, names }: { label: string; names: string[] }): ReactNode {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, which a keyboard must be able to do
    <ul className="warnings" aria-label={label} tabIndex={0}>
      {names.map((name) => (
        <li key={name}>
          <bdi>{name}</bdi>
        </li>
      ))}
    </ul>
  );
}

/** Side by side, since a misspelt file is in both lists. */
export function UnmatchedFiles({ missingFiles = [], unusedFiles = [] }: Check): ReactNode {
  const countFiles = ({ length }: string[]): string =>
    `${counted(length, 'file')} ${length > 1 ? 'are' : 'is'}`;
  return (
    <>
      {missingFiles.length > 0 && (
        <Notice tone="bad" title={`${countFiles(missingFiles)} missing from the ZIP`}>
          <FileNames label="Missing files" names={missingFiles} />
          <p>Choose a ZIP that has each of them, or mend its row below.</p>
        </Notice>
      )}
      {unusedFiles.length > 0 && (
        <Notice tone="warning" title={`${countFiles(unusedFiles)} in the ZIP, but in no row`}>
          <FileNames label="Unused files" names={unusedFiles} />
          <p>A file that no row names is not sent.</p>
        </Notice>
      )}
    </>
  );
}

/** They stay in sight once their problems have gone, since the file itself still has the old cells. */
export function Changes({ fixes, onChange }: FixProps): ReactNode {
  if (!fixes.length) return null;
  return (
    <Notice tone="info" title="Changed here, and not in your file">
      <ul>
        {fixes.map((fix) => (
          <li key={formatPlace(fix)}>
            {formatPlace(fix)}:{' '}
            {fix.column ? (
              <bdi>{fix.value}</bdi>
            ) : fix.only ? (
              'left out, and its document goes without it'
            ) : (
              'left out, with its whole document'
            )}
            .{' '}
            <button
              type="button"
              className="link"
              onClick={() => onChange(fixes.filter((other) => other !== fix))}
            >
              Undo<span className="unseen"> for {formatPlace(fix)}</span>
            </button>
          </li>
        ))}
      </ul>
    </Notice>
  );
}
