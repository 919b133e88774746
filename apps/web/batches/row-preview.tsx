// A page of a batch's rows, and the document and the message of any of them.
import { useQuery } from '@tanstack/react-query';
import { ChevronLeft, ChevronRight, FileX, type LucideIcon } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { type BatchRow, ROWS_PER_PAGE, type RowPage } from '../../../protocol/batch-api';
import { documentName } from '../../../protocol/document-facts';
import { safeFilename } from '../../../protocol/filename';
import { chooseMessage, findContent } from '../../../protocol/files';
import { PDF } from '../../../protocol/media-types';
import { STANDING_LABELS } from '../../../protocol/words/batches';
import { valueText } from '../../../protocol/words/effects';
import { serialiseForMessage } from '../api/previews';
import { useCapabilities, useDestination } from '../api/queries';
import { templateNamed } from '../send/draft';
import { FallbackNote } from '../send/fallback-fields';
import { IconButton } from '../ui/buttons';
import { Card, Empty } from '../ui/card';
import { DocumentLine } from '../ui/document-line';
import { Facts, ValueFacts } from '../ui/facts';
import { Select } from '../ui/field';
import { FileLinks } from '../ui/file-links';
import { Loading } from '../ui/loaded';
import { MessagePreview, MessageView, splitOwnMessage } from '../ui/message-view';
import { FileView, readType } from '../ui/pdf-view';
import { capitalised, money, number } from '../words/format';
import { failureText } from './api';

interface PreviewProps {
  page: RowPage;
  from: number;
  onTurn(from: number): void;
  render(row: BatchRow, signal: AbortSignal): Promise<Blob>;
  /** Where a stored row's attachment can be downloaded. */
  pathOfFile?(row: BatchRow, file: number): string;
  /** Above the rows. */
  children?: ReactNode;
}

/** Its message says why a row's file cannot be shown. */
export class NotShown extends Error {}

const formatName = ({ facts, key }: BatchRow): string => documentName(facts) || key;

interface StepProps {
  row: BatchRow;
  step: BatchRow['deliveries'][number];
  /** The document's, which decides how its name ends. */
  type: string;
}

function Step({ row, step, type }: StepProps): ReactNode {
  const { id, destination, params, files } = step;
  const isMail = useDestination(destination)?.mail;
  const { messages = [] } = templateNamed(findContent(row.document).template, useCapabilities().data) ?? {};
  const chosen = isMail ? chooseMessage(row, step, row.definition) : undefined;
  const message = [params.message, ...messages].includes(chosen) ? chosen : undefined;
  const names =
    files ?? [row.document, ...((isMail && row.attachments) || [])].flatMap(({ filename }) => filename ?? []);
  const own = isMail ? splitOwnMessage(params) : undefined;
  const facts = {
    ...(own?.others ?? params),
    ...(message && { message: undefined }),
    [names.length > 1 ? 'files' : 'file']: names
      .map((name) => (name === row.document.filename && type !== PDF ? safeFilename(name, '', type) : name))
      .join(', '),
  };
  return (
    <div className="stack">
      <h3>To {id}</h3>
      <FallbackNote step={step} />
      <Facts>
        <ValueFacts values={facts} />
      </Facts>
      {message && <MessagePreview document={serialiseForMessage(row.document)} name={message} />}
      {own?.message && <MessageView message={own.message} />}
    </div>
  );
}

function Chosen({
  row,
  render,
  pathOfFile,
}: Pick<PreviewProps, 'render' | 'pathOfFile'> & { row: BatchRow }): ReactNode {
  const { data, error } = useQuery({
    queryKey: ['row', row.document],
    queryFn: ({ signal }) => render(row, signal),
    gcTime: 0,
    staleTime: Number.POSITIVE_INFINITY,
  });
  return (
    <Card title={`Preview of ${formatName(row)}`}>
      {row.document.upload && (
        <div>
          <DocumentLine document={row.facts} />
          <p className="hint">Z29C does not read the file, so check that it is the one for this row.</p>
        </div>
      )}
      <FileView file={data} name={row.document.filename ?? formatName(row)}>
        {error ? (
          <Empty icon={FileX} title="It cannot be shown">
            {error instanceof NotShown ? error.message : failureText(error)}
          </Empty>
        ) : (
          <Loading />
        )}
      </FileView>
      {row.attachments && pathOfFile && (
        <FileLinks files={row.attachments} pathOf={(file) => pathOfFile(row, file)} />
      )}
      {row.deliveries.map((step) => (
        <Step key={step.id} row={row} step={step} type={readType(data)} />
      ))}
    </Card>
  );
}

function Pages({ page: { total }, from, onTurn }: PreviewProps): ReactNode {
  if (total <= ROWS_PER_PAGE) return null;
  const range = (start: number): string =>
    `${number(start + 1)} to ${number(Math.min(total, start + ROWS_PER_PAGE))}`;
  const starts = Array.from(
    { length: Math.ceil(total / ROWS_PER_PAGE) },
    (_, index) => index * ROWS_PER_PAGE,
  );
  const turn = (label: string, to: number, icon: LucideIcon): ReactNode => (
    <IconButton
      icon={icon}
      label={label}
      aria-disabled={!starts.includes(to)}
      onClick={() => starts.includes(to) && onTurn(to)}
    />
  );
  return (
    <div className="row end">
      {turn('Previous documents', from - ROWS_PER_PAGE, ChevronLeft)}
      <Select
        label={`Of ${number(total)}, show`}
        value={String(from)}
        options={starts.map((start) => [String(start), range(start)])}
        onChange={(start) => onTurn(Number(start))}
      />
      {turn('Next documents', from + ROWS_PER_PAGE, ChevronRight)}
    </div>
  );
}

export function RowPreview(props: PreviewProps): ReactNode {
  const { page, render, children } = props;
  const [position, setPosition] = useState<number>();
  const chosen = page.rows.find((row) => row.position === position) ?? page.rows[0];
  return (
    <div className="split">
      <Card title="Documents">
        {children}
        <ul className="rows documents" aria-label="Documents">
          {page.rows.map((row) => {
            const { facts, rows, standing, note, deliveries } = row;
            const recipients = deliveries.flatMap(({ params }) => (params.to ? valueText(params.to) : []));
            return (
              <li key={row.position}>
                <button type="button" aria-pressed={row === chosen} onClick={() => setPosition(row.position)}>
                  <bdi className="strong">{formatName(row)}</bdi>
                  <bdi>{facts.amount && money(facts.amount, facts.currency)}</bdi>
                  <bdi className="hint">{[facts.customer, ...recipients].filter(Boolean).join(' · ')}</bdi>
                  <span className="hint">
                    {rows.length > 0 &&
                      `Row ${rows[0]}${rows.length > 1 ? ` and ${rows.length - 1} more` : ''}`}
                  </span>
                  {standing && standing !== 'new' && (
                    <span className="caution wide">
                      {STANDING_LABELS[standing]}. {note && `${capitalised(note)}.`}
                    </span>
                  )}
                </button>
              </li>
            );
          })}
        </ul>
        <Pages {...props} />
      </Card>
      {chosen && <Chosen row={chosen} render={render} pathOfFile={props.pathOfFile} />}
    </div>
  );
}
