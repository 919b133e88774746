// The ZIP of PDFs that may come with a sheet.
import { useQuery } from '@tanstack/react-query';
import { type ReactNode, useRef, useState } from 'react';
import { flushSync } from 'react-dom';
import { columnsSchema, ZIP_LIMITS } from '../../../protocol/batch-api';
import { randomId } from '../outbox/records';
import { Button } from '../ui/buttons';
import { InputField } from '../ui/field';
import { Alert } from '../ui/notice';
import { counted, number, size } from '../words/format';
import { type ChosenSheet, failureText, isRefusal, postSheet } from './api';

const ZIP_FIELD_ID = 'zip';

export interface ChosenZip {
  /** Tells one choice of a file from the next. */
  id: string;
  file: File;
  /** Once the gateway has read it. */
  names?: string[];
}

interface ZipState {
  chosen?: ChosenZip;
  isReading: boolean;
  trouble?: string;
  /** Left out where the answer was final. */
  retry?(): void;
  choose(file?: File): Promise<void>;
}

function findFault({ name, size: bytes }: File): string | undefined {
  if (/\.pdf$/i.test(name)) return 'This is one PDF. Put all the PDFs into a ZIP, and choose that.';
  return bytes > ZIP_LIMITS.bytes
    ? `The ZIP is larger than ${size(ZIP_LIMITS.bytes)}. Split the batch.`
    : undefined;
}

/** The gateway reads a ZIP only beside a sheet, so that waits until the `sheet` has been read. */
export function useZip(sheet: ChosenSheet | undefined): ZipState {
  const [{ zip, fault }, setState] = useState<{ zip?: ChosenZip; fault?: string }>({});
  const latest = useRef<File>(undefined);
  const { data, error, refetch } = useQuery({
    queryKey: ['zip', zip?.id],
    queryFn({ signal }) {
      const fields = { file: sheet?.file, encoding: sheet?.encoding, sheet: sheet?.sheet, files: zip?.file };
      return postSheet(columnsSchema, 'batches/columns', fields, { signal });
    },
    enabled: Boolean(sheet && zip),
    staleTime: Number.POSITIVE_INFINITY,
    refetchInterval: false,
  });

  async function choose(given?: File): Promise<void> {
    latest.current = given;
    const fault = given && findFault(given);
    if (!given || fault) return setState({ fault });
    // A copy, as of the sheet.
    const copy = await given.arrayBuffer().then(
      (bytes) => ({ zip: { id: randomId(), file: new File([bytes], given.name) } }),
      () => ({
        fault: 'The browser cannot read this. If it is a folder, make a ZIP of it, and choose that.',
      }),
    );
    if (latest.current === given) setState(copy);
  }
  return {
    chosen: zip && { ...zip, names: data?.files },
    isReading: Boolean(sheet && zip && !data && !error),
    trouble: fault ?? (error ? failureText(error) : undefined),
    retry: error && !isRefusal(error) ? refetch : undefined,
    choose,
  };
}

export function ZipField({ chosen, trouble, retry, choose }: ZipState): ReactNode {
  // Counted, so that a removed ZIP leaves the input too.
  const [removals, setRemovals] = useState(0);
  const limits = `up to ${size(ZIP_LIMITS.bytes)} and ${number(ZIP_LIMITS.files)} files`;
  return (
    <>
      <InputField
        key={removals}
        id={ZIP_FIELD_ID}
        label="ZIP of your own PDFs"
        hint={
          chosen?.names
            ? `${chosen.file.name} holds ${counted(chosen.names.length, 'file')}.`
            : `Only if you make the PDFs yourself: one for each row, ${limits}.`
        }
        type="file"
        accept=".zip"
        // Or choosing the same file again, once it is corrected, would go unnoticed.
        onClick={({ currentTarget }) => Object.assign(currentTarget, { value: '' })}
        onChange={({ target }) => target.files?.[0] && choose(target.files[0])}
      />
      {trouble && (
        <Alert title="The ZIP cannot be used">
          {trouble}{' '}
          {retry && (
            <button type="button" className="link" onClick={() => retry()}>
              Try again
            </button>
          )}
        </Alert>
      )}
      {(chosen || trouble) && (
        <div className="row">
          <Button
            kind="quiet"
            onClick={() => {
              flushSync(() => setRemovals(removals + 1));
              document.getElementById(ZIP_FIELD_ID)?.focus();
              void choose();
            }}
          >
            Remove the ZIP
          </Button>
        </div>
      )}
    </>
  );
}
