// What a form's page says of the person's other forms.
import { Trash2 } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { Link } from 'wouter';
import { addressId, discardDraft, isRefused, readOriginalId } from '../outbox/forms';
import { useEntries } from '../outbox/outbox';
import type { Draft, Form } from '../outbox/records';
import { formPath, operationPath } from '../paths';
import { useAnnouncement } from '../shell/announcer';
import { IconButton } from '../ui/buttons';
import { Card } from '../ui/card';
import { Confirmation } from '../ui/confirmation';
import { Ago } from '../ui/facts';
import { Notice } from '../ui/notice';
import { counted, humanised } from '../words/format';
import { isBlank } from './schema';
import { formatDestinations } from './steps';

/** More would push the form off a phone's screen, so they are folded. */
const MAX_UNFOLDED = 3;
/** Enough to tell two invoices apart. */
const EXCERPT_VALUES = 6;

const typedIn = ({
  document,
  otherDocuments = [],
  attachments = [],
  deliveries,
  otherDeliveries = [],
}: Draft): unknown => [
  [document, ...otherDocuments, ...attachments].map(({ data, about, upload, filename }) => [
    data,
    about,
    upload,
    filename,
  ]),
  [...deliveries, ...otherDeliveries].map(({ params }) => params),
];

const valuesIn = (value: unknown): string[] =>
  typeof value === 'object' && value !== null
    ? Object.values(value).flatMap(valuesIn)
    : value
      ? [`${value}`]
      : [];

function formatName({ document: { filename, template }, uploadName, deliveries }: Draft): string {
  const name = filename?.trim() || (template ? humanised(template) : (uploadName ?? 'A file of my own'));
  return deliveries.length ? `${name} to ${formatDestinations(deliveries)}` : name;
}

function DraftRow({ form, draft }: { form: Form; draft: Draft }): ReactNode {
  const [isAsking, setAsking] = useState(false);
  const name = formatName(draft);
  return (
    <li>
      <div className="name">
        <Link href={formPath(addressId(form.id))} dir="auto">
          {name}
        </Link>
        <p className="hint">
          <Ago at={form.savedAt} />
          {valuesIn(draft.document.data ?? draft.document.about)
            .slice(0, EXCERPT_VALUES)
            .map((value) => ` · ${value}`)
            .join('')}
        </p>
      </div>
      <IconButton icon={Trash2} label={`Discard ${name}`} onClick={() => setAsking(true)} />
      {isAsking && (
        <Confirmation
          title="Discard this draft?"
          keep="Keep it"
          confirm="Discard it"
          onConfirm={() => discardDraft(form).catch(() => setAsking(false))}
          onClose={() => setAsking(false)}
        >
          <bdi>{name}</bdi> was not submitted, and this browser has the only copy.
        </Confirmation>
      )}
    </li>
  );
}

export function Drafts({ forms }: { forms: Form[] }): ReactNode {
  const rows = forms
    .toSorted((a, b) => b.savedAt.localeCompare(a.savedAt))
    .flatMap((form) =>
      form.draft && !form.key && !isBlank(typedIn(form.draft))
        ? [<DraftRow key={form.id} form={form} draft={form.draft} />]
        : [],
    );
  if (!rows.length) return null;
  return (
    <Card title="Your drafts">
      <details open={rows.length <= MAX_UNFOLDED}>
        <summary>{counted(rows.length, 'draft')} in this browser, not submitted</summary>
        <ul className="rows drafts">{rows}</ul>
      </details>
    </Card>
  );
}

const SUBMITTED = 'Another tab submitted a different version of this form';
const COPIED = 'This form was also changed in another tab';

/** Two versions may be two documents, or one and its correction. Only the person knows which. */
export function OtherVersion({ form, forms }: { form?: Form; forms: Form[] }): ReactNode {
  const entries = useEntries();
  const versions = forms.filter(
    (other) => form && other !== form && readOriginalId(other) === readOriginalId(form),
  );
  const key = versions.find(({ key }) => key && !isRefused(entries.find((entry) => entry.key === key)))?.key;
  const title = key ? SUBMITTED : versions.length ? COPIED : undefined;
  useAnnouncement(title);
  if (!title) return null;
  return key ? (
    <Notice tone="warning" title={title}>
      What you see here was not sent. Submitting it makes a second delivery, so first{' '}
      <Link href={operationPath(key)}>see what was submitted</Link>.
    </Notice>
  ) : (
    <Notice tone="info" title={title}>
      Each version is now a draft of its own. Submitting both makes two deliveries.
    </Notice>
  );
}
