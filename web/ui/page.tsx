import { type ReactNode, useEffect, useRef } from 'react';

interface PageProps {
  title: string;
  lead?: ReactNode;
  /** Before and after the heading, on its line. */
  symbol?: ReactNode;
  badge?: ReactNode;
  tools?: ReactNode;
  narrow?: boolean;
  /** By default the heading takes focus on each page but the first, where the browser's own start is better. */
  takesFocus?: boolean;
  children?: ReactNode;
}

let firstHeading: HTMLElement | null = null;

export function Page({
  title,
  lead,
  symbol,
  badge,
  tools,
  narrow,
  takesFocus,
  children,
}: PageProps): ReactNode {
  const heading = useRef<HTMLHeadingElement>(null);
  const onArrival = useRef(takesFocus);
  useEffect(() => {
    firstHeading ??= heading.current;
    if (!(onArrival.current ?? firstHeading !== heading.current)) return;
    heading.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, []);
  useEffect(() => {
    document.title = `${title} · Z29C`;
  }, [title]);

  return (
    <div className={narrow ? 'page narrow' : 'page'}>
      <div className="page-head">
        {symbol}
        <div className="page-title">
          <div className="row">
            <h1 ref={heading} tabIndex={-1} dir="auto">
              {title}
            </h1>
            {badge}
          </div>
          {lead && <p className="lead">{lead}</p>}
        </div>
        {tools && <div className="row">{tools}</div>}
      </div>
      {children}
    </div>
  );
}
