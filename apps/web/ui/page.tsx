import { type ReactNode, useEffect, useLayoutEffect, useRef } from 'react';
import { awaitsNewPage } from '../shell/focus';

interface PageProps {
  title: string;
  /** Under the heading, before the lead. */
  subtitle?: ReactNode;
  lead?: ReactNode;
  /** Before and after the heading, on its line. */
  symbol?: ReactNode;
  badge?: ReactNode;
  tools?: ReactNode;
  narrow?: boolean;
  /** Even when the page was loaded afresh. Otherwise the heading takes focus only after a navigation. */
  takesFocus?: boolean;
  children?: ReactNode;
}

export function Page({
  title,
  subtitle,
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
  useLayoutEffect(() => {
    if (!(onArrival.current || awaitsNewPage())) return;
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
          {subtitle}
          {lead && <p className="lead">{lead}</p>}
        </div>
        {tools && <div className="row">{tools}</div>}
      </div>
      {children}
    </div>
  );
}
