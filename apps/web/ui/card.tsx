import type { LucideIcon } from 'lucide-react';
import { type ReactNode, useId } from 'react';

export function Card({
  title,
  aside,
  children,
}: {
  title: string;
  aside?: ReactNode;
  children: ReactNode;
}): ReactNode {
  const id = useId();
  return (
    <section className="card stack" aria-labelledby={id} tabIndex={-1}>
      <div className="row spread">
        <h2 id={id}>{title}</h2>
        {aside}
      </div>
      {children}
    </section>
  );
}

interface EmptyProps {
  icon: LucideIcon;
  title: ReactNode;
  tools?: ReactNode;
  children?: ReactNode;
}

export function Empty({ icon: Icon, title, tools, children }: EmptyProps): ReactNode {
  return (
    <div className="empty">
      <Icon />
      <strong>{title}</strong>
      {children && <p>{children}</p>}
      {tools}
    </div>
  );
}

export const EmptyCard = (props: EmptyProps): ReactNode => (
  <div className="card">
    <Empty {...props} />
  </div>
);
