import type { ReactNode } from 'react';
import type { Findings } from '../../../protocol/batch-api';
import { number } from '../words/format';

/** What goes a second time, and to whom. */
export const Resends = ({ again: { count, first } }: { again: Findings }): ReactNode => (
  <ul className="resends" aria-label="What goes again">
    {first.map(({ row, message }) => (
      <li key={`${row} ${message}`}>
        <bdi>{message}</bdi>
      </li>
    ))}
    {count > first.length && <li>And {number(count - first.length)} more.</li>}
  </ul>
);
