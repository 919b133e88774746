import { Fragment, type ReactNode } from 'react';
import type { DocumentFacts } from '../../../protocol/document-facts';
import { day, money } from '../words/format';

/** Each is set apart, so that a right-to-left name cannot reorder its neighbours. */
export function Separated({ texts, by = ' · ' }: { texts: (string | undefined)[]; by?: string }): ReactNode {
  return [...new Set(texts)].filter(Boolean).map((text, index) => (
    <Fragment key={text}>
      {index > 0 && by}
      <bdi>{text}</bdi>
    </Fragment>
  ));
}

/** What tells a document from others of its name. */
export function DocumentLine({ document = {} }: { document?: DocumentFacts }): ReactNode {
  const { customer, recipients = [], amount, currency, date } = document;
  const texts = [customer, ...recipients, amount && money(amount, currency), date && day(date)];
  if (!texts.some(Boolean)) return null;
  return (
    <span className="document-line">
      <Separated texts={texts} />
    </span>
  );
}
