// A list's filters and page live in its address, so that it can be shared and survives a refresh.
import { ChevronLeft, ChevronRight } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { useSearchParams } from 'wouter';
import { useHistoryState } from 'wouter/use-browser-location';
import { useCapabilities } from '../api/queries';
import { Button } from '../ui/buttons';
import { InputField, Select } from '../ui/field';

const NAMES = [
  'q',
  'attention',
  'hold',
  'state',
  'destination',
  'batch',
  'run',
  'from',
  'to',
  'cursor',
] as const;
export type Filter = Partial<Record<(typeof NAMES)[number], string>>;

/** Kept with the browser's history: the cursors of the pages before this one, since a cursor leads only forward. */
interface Paging {
  earlier?: string[];
}

export function useFilter(): [Filter, (name: keyof Filter, value: string, state?: Paging) => void] {
  const [params, setParams] = useSearchParams();
  const filter: Filter = Object.fromEntries(NAMES.map((name) => [name, params.get(name) || undefined]));
  function set(name: keyof Filter, value: string, state?: Paging): void {
    const changed = Object.entries({
      ...filter,
      cursor: undefined,
      ...(name === 'batch' && { run: undefined }),
      [name]: value,
    });
    setParams(
      changed.flatMap(([key, text]) => (text ? [[key, text] as [string, string]] : [])),
      { state },
    );
  }
  return [filter, set];
}

interface EntryProps {
  label: string;
  value?: string;
  onEnter(text: string): void;
}

/** Applied on Enter or on leaving the field, since half a name matches nothing. */
function TextEntry({ label, value = '', onEnter }: EntryProps): ReactNode {
  const [typed, setTyped] = useState<string>();
  function apply(): void {
    if (typed !== undefined && typed !== value) onEnter(typed.trim());
    setTyped(undefined);
  }
  return (
    <InputField
      label={label}
      type="search"
      enterKeyHint="search"
      value={typed ?? value}
      onChange={({ target }) => setTyped(target.value)}
      onKeyDown={({ key }) => key === 'Enter' && apply()}
      onBlur={apply}
    />
  );
}

export function Filters({
  states,
  children,
}: {
  states: [string, string][];
  children?: ReactNode;
}): ReactNode {
  const [{ state = '', destination = '', batch, run }, set] = useFilter();
  const known = useCapabilities().data?.destinations.map(({ name }) => name) ?? [];
  const names = [...new Set(['', ...known, destination])];
  return (
    <search className="filters">
      {children}
      <Select label="State" value={state} options={states} onChange={(value) => set('state', value)} />
      <Select
        label="Destination"
        value={destination}
        options={names.map((name) => [name, name || 'Any'])}
        onChange={(value) => set('destination', value)}
      />
      <TextEntry
        label={Number(run) ? `Batch, run ${run}` : 'Batch'}
        value={batch}
        onEnter={(value) => set('batch', value)}
      />
    </search>
  );
}

export function Pager({ next }: { next?: string }): ReactNode {
  const [{ cursor }, set] = useFilter();
  const earlier = useHistoryState<Paging | null>()?.earlier ?? [];
  const previous = earlier.at(-1);
  if (!cursor && !next) return null;
  function turn(to: string, before: string[]): void {
    set('cursor', to, { earlier: before });
    document.querySelector('h1')?.focus();
  }
  return (
    <div className="row end">
      {cursor && previous !== '' && <Button onClick={() => turn('', [])}>First page</Button>}
      {cursor && previous !== undefined && (
        <Button onClick={() => turn(previous, earlier.slice(0, -1))}>
          <ChevronLeft /> Previous page
        </Button>
      )}
      {next && (
        <Button onClick={() => turn(next, [...earlier, cursor ?? ''])}>
          Next page <ChevronRight />
        </Button>
      )}
    </div>
  );
}
