import { Info, type LucideIcon, TriangleAlert } from 'lucide-react';
import type { ReactNode } from 'react';
import type { Tone } from '../words/states';

interface NoticeProps {
  tone: Tone;
  icon?: LucideIcon;
  title?: string;
  children?: ReactNode;
}

export function Notice({ tone, icon, title, children }: NoticeProps): ReactNode {
  const Icon = icon ?? (tone === 'warning' || tone === 'bad' ? TriangleAlert : Info);
  return (
    <div className="notice" data-tone={tone}>
      <Icon />
      <div>
        {title && <strong>{title}</strong>}
        {children}
      </div>
    </div>
  );
}

export const Alert = ({ title, children }: Pick<NoticeProps, 'title' | 'children'>): ReactNode => (
  <div role="alert">
    <Notice tone="bad" title={title}>
      {children}
    </Notice>
  </div>
);

/** Shown when a write to IndexedDB fails, in which case nothing was sent. */
export function NotSaved(): ReactNode {
  return (
    <Alert title="Nothing was sent">
      This browser could not save it first. Allow this site to store data, or free some space.
    </Alert>
  );
}
