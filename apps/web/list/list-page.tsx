import { Download, Search } from 'lucide-react';
import { type ReactNode, type SubmitEvent, useState } from 'react';
import { Link } from 'wouter';
import { MAX_SEARCH_CHARACTERS } from '../../../protocol/search';
import { WORKFLOW_STATES } from '../../../protocol/states';
import { labelOf } from '../../../protocol/words/summary';
import { DialogHost } from '../actions/dialog-host';
import { POLL_MS, useCapabilities, useDeliveries } from '../api/queries';
import { useEntries } from '../outbox/outbox';
import { Button } from '../ui/buttons';
import { DayField } from '../ui/day-field';
import { TextField } from '../ui/field';
import { Page } from '../ui/page';
import { number } from '../words/format';
import { useFreshCount } from './attention-count';
import { ExportDialog } from './export-dialog';
import { type Filter, Filters, useFilter } from './filters';
import { orderError, toInstants } from './period';
import { Results } from './results';
import { OutboxRow } from './rows';

const STATES: [string, string][] = [
  ['', 'Any'],
  ...WORKFLOW_STATES.map((state): [string, string] => [state, labelOf(state)]),
];

function SearchBox({ hasIndex }: { hasIndex: boolean }): ReactNode {
  const [{ q = '' }, set] = useFilter();
  // What was typed gives way when the address changes, as by Back.
  const [typed, setTyped] = useState({ over: q, text: q });
  if (typed.over !== q) setTyped({ over: q, text: q });

  function search(event: SubmitEvent): void {
    event.preventDefault();
    if (typed.text.trim() !== q) set('q', typed.text.trim());
  }
  function type(text: string): void {
    setTyped({ over: q, text });
    if (!text && q) set('q', '');
  }
  return (
    <form className="search-box wide" onSubmit={search}>
      <TextField
        label="Search"
        type="search"
        enterKeyHint="search"
        maxLength={MAX_SEARCH_CHARACTERS}
        placeholder={
          hasIndex ? 'Number, customer, address, file name, key or reference' : 'Key or workflow ID'
        }
        value={typed.text}
        onChange={type}
      />
      <Button type="submit" kind="primary">
        <Search /> Find
      </Button>
    </form>
  );
}

/** Each starts with no filter, so that the count is that of the rows. */
function Views({ filter }: { filter: Filter }): ReactNode {
  const isApproval = filter.hold === 'approval';
  const approvals = useDeliveries({ hold: 'approval', total: 'true', limit: '1' }, POLL_MS.resting).data
    ?.total;
  if (!isApproval && !approvals) return null;
  return (
    <nav className="views" aria-label="Views">
      <Link href="/" aria-current={isApproval ? undefined : 'true'}>
        All
      </Link>
      <Link href="/?hold=approval" aria-current={isApproval ? 'true' : undefined}>
        Needs approval {approvals ? <span className="count">{number(approvals)}</span> : null}
      </Link>
    </nav>
  );
}

function AttentionPage({ filter }: { filter: Filter }): ReactNode {
  const query = useDeliveries({ ...filter, ...toInstants(filter) });
  useFreshCount(query.data);
  const { attention, ...others } = filter;
  const isDone = query.data?.deliveries.length === 0 && !Object.values(others).some(Boolean);
  return (
    <Page
      title="Needs attention"
      lead={!isDone && 'A delivery leaves this list once it is put right, or dismissed.'}
    >
      {!isDone && (
        <Filters states={STATES}>
          <SearchBox hasIndex />
        </Filters>
      )}
      <DialogHost statuses={query.data?.deliveries ?? []}>
        <Results query={query} filter={filter} localKeys={[]} />
      </DialogHost>
    </Page>
  );
}

export function ListPage(): ReactNode {
  const [filter] = useFilter();
  return filter.attention ? <AttentionPage filter={filter} /> : <DeliveriesPage />;
}

function DeliveriesPage(): ReactNode {
  const [filter, set] = useFilter();
  const [isExporting, setExporting] = useState(false);
  const capabilities = useCapabilities().data;
  const hasIndex = Boolean(capabilities?.search);
  const query = useDeliveries({ ...filter, ...toInstants(filter) });
  const requests = useEntries().filter((entry) => entry.kind === 'request');
  // One operation is one card: the server's, unless the browser's has an ending that the person must see.
  const listed = new Set(query.data?.deliveries.map(({ key }) => key));
  const local = requests.filter((entry) => entry.ending || !listed.has(entry.key)).reverse();

  const exportButton = hasIndex && (
    <Button onClick={() => setExporting(true)}>
      <Download /> Export
    </Button>
  );
  return (
    <Page
      title="Deliveries"
      lead="Each document that you have asked for, and what became of it."
      tools={exportButton}
    >
      {local.length > 0 && (
        <section className="stack" aria-labelledby="outbox">
          <h2 id="outbox">In this browser’s outbox</h2>
          <ul className="card rows">
            {local.map((entry) => (
              <OutboxRow key={entry.key} entry={entry} />
            ))}
          </ul>
        </section>
      )}
      {hasIndex && <Views filter={filter} />}
      <Filters states={STATES}>
        <SearchBox hasIndex={hasIndex || !capabilities} />
        {hasIndex && (
          <>
            <DayField label="Recorded from" value={filter.from} onChange={(day) => set('from', day)} />
            <DayField
              label="Recorded until"
              value={filter.to}
              error={orderError(filter)}
              onChange={(day) => set('to', day)}
            />
          </>
        )}
      </Filters>
      <Results query={query} filter={filter} localKeys={local.map(({ key }) => key)} />
      {isExporting && <ExportDialog listed={filter} onClose={() => setExporting(false)} />}
    </Page>
  );
}
