import type { ReactNode } from 'react';
import { Card } from '../ui/card';
import { number } from '../words/format';
import type { Tone } from '../words/states';

export type Bar = [label: string, count: number, tone: Tone];

/** A table first and a chart second: every number is there as text. */
export function Bars({ title, note, bars }: { title: string; note: ReactNode; bars: Bar[] }): ReactNode {
  const most = Math.max(1, ...bars.map(([, count]) => count));
  return (
    <Card title={title}>
      <p className="hint">{note}</p>
      {bars.length ? (
        <table className="bars">
          <tbody>
            {bars.map(([label, count, tone]) => (
              <tr key={label} data-tone={tone}>
                <th scope="row">{label}</th>
                <td>
                  <span className="track">
                    {count > 0 && <span style={{ width: `${(100 * count) / most}%` }} />}
                  </span>
                  {number(count)}
                </td>
              </tr>
            ))}
          </tbody>
        </table>
      ) : (
        <p className="muted">None in this period.</p>
      )}
    </Card>
  );
}
