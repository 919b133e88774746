import type { ReactNode } from 'react';
import type { Look } from '../words/states';

/** Each state has its own words and icon, so that colour is never the only sign. */
export function Badge({
  look: { label, tone, icon: Icon },
  prefix,
}: {
  look: Look;
  prefix?: string;
}): ReactNode {
  return (
    <span className="badge" data-tone={tone}>
      <Icon />
      {prefix ? (
        <span>
          {prefix}
          <span className="unseen">: {label}</span>
        </span>
      ) : (
        label
      )}
    </span>
  );
}

export function Emblem({ look: { tone, icon: Icon } }: { look: Omit<Look, 'label'> }): ReactNode {
  return (
    <span className="emblem" data-tone={tone}>
      <Icon />
    </span>
  );
}
