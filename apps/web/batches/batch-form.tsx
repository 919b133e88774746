// A new batch, second part: the mapping, and the check of what it makes of the file.
import { keepPreviousData, useQuery } from '@tanstack/react-query';
import { Download, ListChecks } from 'lucide-react';
import { type ReactNode, useEffect, useState } from 'react';
import type { Capabilities } from '../../../protocol/api';
import { STANDINGS } from '../../../protocol/batch';
import { type BatchRow, type Columns, checkSchema, type Fix } from '../../../protocol/batch-api';
import { MAX_LABEL_CHARACTERS } from '../../../protocol/names';
import { STANDING_LABELS } from '../../../protocol/words/batches';
import { fetchDocument } from '../api/previews';
import { useSession } from '../api/session';
import { useAnnouncement } from '../shell/announcer';
import { Button } from '../ui/buttons';
import { Card } from '../ui/card';
import { Choice, InputField, Select, TextField } from '../ui/field';
import { Alert, Notice } from '../ui/notice';
import { useAllowance } from '../ui/stops';
import { counted } from '../words/format';
import { type ChosenSheet, failureText, postSheet } from './api';
import { AttachmentMapping } from './attachment-mapping';
import { Changes, Problems, SheetStops, UnmatchedFiles, UnusedColumns, Warnings } from './findings';
import { followFilename } from './guess';
import {
  askAboutText,
  documentFields,
  finishedSpec,
  needsZip,
  readSteps,
  type Spec,
  stepFields,
  valueAt,
  withValue,
} from './mapping';
import { DestinationMapping, DocumentMapping, formatLabel } from './mapping-fields';
import { Resends } from './resends';
import { NotShown, RowPreview } from './row-preview';
import { downloadSpec, firstMapping, loadSpec, rememberMapping } from './saved-mapping';
import { type Choices, type Choosing, SubmitBatch } from './submit-batch';
import { PlanTally, toSend } from './tally';
import { readFromZip } from './zip';
import type { ChosenZip } from './zip-field';

const LOCALES: [string, string][] = [
  ['', '1234.50 and 2026-12-31'],
  ['de', '1.234,50 and 31.12.2026'],
  ['de-CH', '1’234.50 and 31.12.2026'],
  ['fr', '1 234,50 and 31/12/2026'],
  ['en-GB', '1,234.50 and 31/12/2026'],
  ['en-US', '1,234.50 and 12/31/2026'],
];

async function render({ document }: BatchRow, signal: AbortSignal, zip?: File): Promise<Blob> {
  if (!document.upload) return fetchDocument(document, signal);
  const file = zip && (await readFromZip(zip, document, signal).catch(() => undefined));
  if (!file)
    throw new NotShown(
      'This browser cannot unpack it. Hold the batch for approval to see it before it goes.',
    );
  return file;
}

/** What is plain without reading a row. */
function gapsIn(spec: Spec, capabilities: Capabilities): string[] {
  const fields = [
    ...documentFields(spec, capabilities),
    ...readSteps(spec).flatMap((_, index) => stepFields(spec, index, capabilities)),
  ];
  const unset = fields.filter(
    (field) =>
      (field.required && [undefined, ''].includes(valueAt(spec, field.path) as string)) ||
      askAboutText(spec, field, capabilities),
  );
  return [
    ...(spec.key ? [] : ['Key']),
    ...unset.map(formatLabel),
    ...(readSteps(spec).length ? [] : ['a destination']),
  ];
}

interface FormProps extends Choosing {
  chosen: ChosenSheet;
  zip?: ChosenZip;
  fixes: Fix[];
  onFix(fixes: Fix[]): void;
  columns: Columns['columns'];
  capabilities: Capabilities;
  isMending: boolean;
}

/** A browser saves a second download of k.csv as "k (1).csv". */
const withoutCounter = (filename: string): string => filename.replace(/ ?\(\d\d?\)(?=\.\w+$)/, '');

export function BatchForm({
  chosen,
  zip,
  fixes,
  onFix,
  columns,
  capabilities,
  isMending,
  choices,
  onChoose,
}: FormProps): ReactNode {
  const { subject } = useSession();
  const { file, encoding, sheet } = chosen;
  const [first] = useState(() => firstMapping({ columns, files: zip?.names }, capabilities));
  // `loads` draws the mapping afresh when a spec replaces it.
  const [{ spec, loads }, setMapping] = useState({ spec: first.spec, loads: 0 });
  const { name = withoutCounter(file.name), onlyNew = false, retryCancelled = false } = choices;
  // A corrected file is read as the first one was, so there is nothing to ask before the check.
  const isRoutine = isMending && first.isRecalled;
  const lacksZip = needsZip(spec) && !zip;
  const files = needsZip(spec) ? zip?.file : undefined;
  const [lacksFile, setLacking] = useState(false);
  const allowance = useAllowance();
  const [trouble, setTrouble] = useState<string>();
  const [asked, setAsked] = useState<{
    fields: Record<string, string>;
    turn: number;
    from: number;
    standing: string;
  }>();

  const locale = String(valueAt(spec, ['$file', 'locale']) ?? '');
  const finished = finishedSpec({ subject, ...spec, $file: { locale, encoding, sheet } }, capabilities);
  const fields = {
    spec: JSON.stringify(finished),
    name: name.trim(),
    fixes: JSON.stringify(fixes),
    retryFailed: String(!onlyNew),
    retryCancelled: String(retryCancelled),
  };
  const query = useQuery({
    queryKey: ['check', chosen.id, zip?.id, asked],
    queryFn: ({ signal }) =>
      postSheet(
        checkSchema,
        'batches/checks',
        { file, files, ...asked?.fields, from: String(asked?.from), standing: asked?.standing },
        { signal },
      ),
    enabled: asked !== undefined,
    placeholderData: keepPreviousData,
    staleTime: Number.POSITIVE_INFINITY,
    refetchInterval: false,
  });
  const { data: check, error, isFetching } = query;
  const isCurrent = JSON.stringify(asked?.fields) === JSON.stringify(fields);
  const plan = isCurrent ? check?.plan : undefined;
  const stops = check?.stops ?? [];
  const allow = stops.filter(allowance.isAllowed).map(({ kind }) => kind);
  useAnnouncement(
    check && !isFetching
      ? check.plan
        ? `${counted(toSend(check.plan), 'document')} to send${stops.length ? ', with likely slips' : ''}.`
        : `${counted(check.problems.count, 'problem')}.`
      : undefined,
  );

  function change(given: Spec, isLoaded = false): void {
    const changed = isLoaded ? given : followFilename(spec, given, capabilities);
    setMapping({ spec: changed, loads: loads + Number(isLoaded) });
    rememberMapping(columns, changed);
  }
  function ask(changed?: Partial<typeof fields>): void {
    const gaps = [...(lacksZip ? ['the ZIP of your PDFs'] : []), ...gapsIn(spec, capabilities)];
    setTrouble(gaps.length ? `Set these first: ${gaps.join(', ')}.` : undefined);
    if (!gaps.length)
      setAsked({ fields: { ...fields, ...changed }, turn: (asked?.turn ?? 0) + 1, from: 0, standing: '' });
  }
  /** These two choices change what would go, so the rows are checked again at once. */
  function choose(part: Pick<Choices, 'onlyNew' | 'retryCancelled'>): void {
    onChoose(part);
    ask({
      retryFailed: String(!(part.onlyNew ?? onlyNew)),
      retryCancelled: String(part.retryCancelled ?? retryCancelled),
    });
  }
  // biome-ignore lint/correctness/useExhaustiveDependencies: once, for each file
  useEffect(() => void (isRoutine && !lacksZip && ask()), []);
  const load = (given: File | undefined): Promise<void> | undefined =>
    given &&
    loadSpec(given).then(
      (loaded) =>
        change(withValue(loaded, ['$file', 'locale'], valueAt(loaded, ['$file', 'locale']) ?? locale), true),
      () =>
        setTrouble(
          `${given.name} is not a spec. Choose one that was saved here, or written for “z29c batch”.`,
        ),
    );

  const fixing = { headings: columns.map((column) => column.name), fixes, onChange: onFix };
  const mapping = { spec, columns, files: zip?.names, capabilities, onChange: change };
  const matching = (
    <>
      <Card title="Reading it">
        <p className="muted">
          {first.isRecalled
            ? 'The file has the same columns as the last one, and they are matched as they were then.'
            : 'The columns below are matched by a guess. Look over each of them.'}
        </p>
        <div className="fields roomy">
          <TextField
            label="Name of the batch"
            required
            maxLength={MAX_LABEL_CHARACTERS}
            value={name}
            onChange={(typed) => onChoose({ name: typed })}
          />
          <Select
            label="It writes numbers and dates as"
            value={locale}
            options={LOCALES.some(([tag]) => tag === locale) ? LOCALES : [...LOCALES, [locale, locale]]}
            onChange={(tag) => change(withValue(spec, ['$file', 'locale'], tag))}
          />
        </div>
        <details>
          <summary>Use a saved spec</summary>
          <InputField
            label="Spec"
            type="file"
            accept=".yaml,.yml,.json"
            onChange={({ target }) => load(target.files?.[0])}
          />
        </details>
      </Card>
      <DocumentMapping key={`document ${loads}`} {...mapping} />
      <AttachmentMapping {...mapping} onLacking={setLacking} />
      <DestinationMapping key={`destinations ${loads}`} {...mapping} />
    </>
  );
  return (
    <>
      {lacksZip && (
        <Notice tone="info" title="These rows need their PDFs">
          Choose the ZIP that holds them, above.
        </Notice>
      )}
      {zip && !files && (
        <Notice tone="warning" title="The ZIP is not used">
          The template makes these documents. To send your own PDFs, choose that under Template.
        </Notice>
      )}
      {isRoutine ? (
        <details>
          <summary>The columns are matched as they were before</summary>
          <div className="stack">{matching}</div>
        </details>
      ) : (
        matching
      )}
      {check && <UnmatchedFiles {...check} />}
      {check && check.problems.count > 0 && <Problems problems={check.problems} {...fixing} />}
      <SheetStops stops={stops} allowance={allowance} {...fixing} />
      <Changes fixes={fixes} onChange={onFix} />
      {(trouble || (error && isCurrent)) && (
        <Alert title="Nothing was checked">{trouble ?? failureText(error)}</Alert>
      )}
      <div className="row">
        <Button
          kind={plan ? 'large' : 'primary large'}
          aria-disabled={isFetching}
          onClick={() => isFetching || ask()}
        >
          <ListChecks /> {isFetching ? 'Checking…' : 'Check every row'}
        </Button>
        <Button kind="large" onClick={() => downloadSpec(name, finished)}>
          <Download /> Save as a spec
        </Button>
      </div>
      {asked && check && plan && !(query.isPlaceholderData && !asked.from && !asked.standing) && (
        <>
          <Card title="What would go">
            <PlanTally plan={plan} />
            {check.again && check.again.count > 0 && (
              <>
                <h3>These go again</h3>
                <Resends again={check.again} />
              </>
            )}
            {(onlyNew || Boolean(plan.expected.retry && plan.expected.new)) && (
              <Choice
                label="Send only the new rows"
                checked={onlyNew}
                onChange={(on) => choose({ onlyNew: on })}
              />
            )}
            {!onlyNew && (retryCancelled || plan.cancelled) && (
              <Choice
                label="Also send what was cancelled with its batch"
                hint="A delivery that someone cancelled by itself stays cancelled."
                checked={retryCancelled}
                onChange={(on) => choose({ retryCancelled: on })}
              />
            )}
            {check.paused && (
              <Notice tone="info">This batch is paused, so what you add waits until it is resumed.</Notice>
            )}
            <UnusedColumns names={check.unusedColumns} />
            <Warnings
              warnings={{
                count: check.warnings.count - (check.unusedFiles?.length ?? 0),
                first: check.warnings.first.filter((warning) => !warning.file),
              }}
            />
          </Card>
          <RowPreview
            page={check}
            from={asked.from}
            onTurn={(from) => setAsked({ ...asked, from })}
            render={(row, signal) => render(row, signal, files)}
          >
            {Object.keys(plan.expected).length > 1 && (
              <Select
                label="Which"
                value={asked.standing}
                options={[
                  ['', 'All'],
                  ...STANDINGS.filter((each) => plan.expected[each]).map((each): [string, string] => [
                    each,
                    STANDING_LABELS[each],
                  ]),
                ]}
                onChange={(standing) => setAsked({ ...asked, standing, from: 0 })}
              />
            )}
          </RowPreview>
        </>
      )}
      <SubmitBatch
        fields={{ file, files, ...fields, allow: allow.join() }}
        obstacle={
          (lacksFile && 'An attachment has not been uploaded. Wait for it, choose it again or remove it.') ||
          (allow.length < stops.length && 'First mend or allow the likely slips above.')
        }
        name={name.trim() || file.name}
        plan={isFetching ? undefined : plan}
        choices={choices}
        onChoose={onChoose}
      />
    </>
  );
}
