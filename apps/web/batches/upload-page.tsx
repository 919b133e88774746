// A new batch, first part: the file and its columns.
import { useQuery } from '@tanstack/react-query';
import { type ReactNode, useState } from 'react';
import { useSearchParams } from 'wouter';
import { type Columns, columnsSchema, type Fix, MAX_SHEET_BYTES } from '../../../protocol/batch-api';
import { useCapabilities } from '../api/queries';
import { randomId } from '../outbox/records';
import { Card } from '../ui/card';
import { InputField, Select } from '../ui/field';
import { Loaded, Loading } from '../ui/loaded';
import { Alert } from '../ui/notice';
import { Page } from '../ui/page';
import { size } from '../words/format';
import { type ChosenSheet, failureText, isRefusal, postSheet } from './api';
import { BatchForm } from './batch-form';
import { recallEncoding, rememberEncoding } from './saved-mapping';
import type { Choices } from './submit-batch';
import { useZip, ZipField } from './zip-field';

/** The form around the file takes some of the limit. */
const MAX_FILE_BYTES = MAX_SHEET_BYTES - 2 ** 20;

const ENCODINGS: [string, string][] = [
  ['windows-1252', 'Western European (Excel)'],
  ['windows-1250', 'Central European'],
  ['windows-1251', 'Cyrillic'],
  ['utf-16le', 'UTF-16'],
  ['shift_jis', 'Japanese (Shift JIS)'],
];

const lacksEncoding = (error: unknown): boolean => isRefusal(error) && error.message.includes('--encoding');

/** UTF-8 comes first, since it fails for other text, while another encoding would misread UTF-8 with no error. */
async function readColumns(
  { file, encoding, sheet }: Partial<ChosenSheet>,
  usual: string | undefined,
  signal: AbortSignal,
): Promise<Columns & Pick<ChosenSheet, 'encoding'>> {
  try {
    const fields = { file, encoding, sheet };
    return { ...(await postSheet(columnsSchema, 'batches/columns', fields, { signal })), encoding };
  } catch (error) {
    if (encoding || !usual || !lacksEncoding(error)) throw error;
    return readColumns({ file, encoding: usual, sheet }, undefined, signal);
  }
}

/** Cells by which a person can tell whether the encoding is right. */
function describeReading({ columns }: Columns): string | undefined {
  const cells = columns.flatMap(({ samples }) => samples).concat(columns.map(({ name }) => name));
  const telling = [...new Set(cells.filter((cell) => /\P{ASCII}/u.test(cell)))].slice(0, 3);
  return telling.length ? `Check that this reads right: ${telling.join(' · ')}` : undefined;
}

export function UploadPage(): ReactNode {
  const capabilities = useCapabilities();
  const mended = useSearchParams()[0].get('mend') ?? undefined;
  const [chosen, setChosen] = useState<ChosenSheet>();
  // These outlast the file, or choosing a corrected one would quietly drop a hold.
  const [choices, setChoices] = useState<Choices>({ name: mended });
  const [trouble, setTrouble] = useState<string>();
  const { file, ...settings } = chosen ?? {};
  const query = useQuery({
    queryKey: ['columns', settings],
    queryFn: ({ signal }) => readColumns({ file, ...settings }, recallEncoding(), signal),
    enabled: chosen !== undefined,
    staleTime: Number.POSITIVE_INFINITY,
    refetchInterval: false,
  });
  const { data, error } = query;
  const read = chosen && data && { ...chosen, encoding: data.encoding, sheet: data.sheet };
  const zip = useZip(read);
  const sheetId = JSON.stringify(settings);
  // These outlast the ZIP, so that adding a missing PDF does not cost what was typed over.
  const [typed, setTyped] = useState<{ sheetId: string; fixes: Fix[] }>();

  async function choose(input: HTMLInputElement): Promise<void> {
    const given = input.files?.[0];
    if (!given) return;
    setChosen(undefined);
    setTrouble(
      given.size > MAX_FILE_BYTES
        ? `This is larger than ${size(MAX_FILE_BYTES)}. Split it, or use the command line.`
        : undefined,
    );
    // A copy, so that what is submitted is what was checked, whatever happens to the file meanwhile.
    if (given.size <= MAX_FILE_BYTES)
      setChosen({ id: randomId(), file: new File([await given.arrayBuffer()], given.name) });
  }

  const encoding = chosen?.encoding ?? data?.encoding;
  const asksEncoding = Boolean(encoding) || lacksEncoding(error);
  return (
    <Page
      title={mended ? `Mend ${mended}` : 'New batch'}
      lead={
        mended
          ? 'Choose the whole file, with its corrections. Only what did not arrive goes again, and you see that first.'
          : 'Make a document for each row of a spreadsheet, or send your own PDFs. Nothing goes until you have checked it and submitted it.'
      }
    >
      <Card title="File">
        <InputField
          label="Spreadsheet"
          required
          error={trouble}
          hint="Drop a CSV or XLSX file here, or choose one."
          type="file"
          accept=".csv,.tsv,.txt,.xlsx,.xlsm"
          // Or choosing the same file again, once it is corrected, would go unnoticed.
          onClick={({ currentTarget }) => Object.assign(currentTarget, { value: '' })}
          onChange={({ target }) => choose(target)}
        />
        {chosen && (asksEncoding || (data?.sheets?.length ?? 0) > 1) && (
          <div className="fields roomy">
            {asksEncoding && (
              <Select
                label="Text encoding"
                required
                hint={
                  data
                    ? describeReading(data)
                    : 'The file does not say how its letters are stored. Your choice is kept for the next such file.'
                }
                value={encoding ?? ''}
                options={encoding ? ENCODINGS : [['', 'Choose one'], ...ENCODINGS]}
                onChange={(changed) => {
                  rememberEncoding(changed);
                  setChosen({ ...chosen, encoding: changed });
                }}
              />
            )}
            {data?.sheets && (
              <Select
                label="Sheet"
                value={data.sheet ?? ''}
                options={data.sheets.map((name) => [name, name])}
                onChange={(sheet) => setChosen({ ...chosen, sheet })}
              />
            )}
          </div>
        )}
        {error && (encoding || !asksEncoding) && (
          <Alert title="The file could not be read">
            {failureText(error)}{' '}
            {!isRefusal(error) && (
              <button type="button" className="link" onClick={() => query.refetch()}>
                Try again
              </button>
            )}
          </Alert>
        )}
        <ZipField {...zip} />
      </Card>
      {((chosen && !data && !error) || zip.isReading) && <Loading />}
      {read && data && !zip.isReading && !zip.trouble && (
        <Loaded query={capabilities}>
          {(known) => (
            <BatchForm
              key={`${sheetId} ${zip.chosen?.id}`}
              chosen={read}
              zip={zip.chosen}
              fixes={typed?.sheetId === sheetId ? typed.fixes : []}
              onFix={(fixes) => setTyped({ sheetId, fixes })}
              columns={data.columns}
              capabilities={known}
              isMending={mended !== undefined}
              choices={choices}
              onChoose={(part) => setChoices({ ...choices, ...part })}
            />
          )}
        </Loaded>
      )}
    </Page>
  );
}
