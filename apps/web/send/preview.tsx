import { useQuery } from '@tanstack/react-query';
import { CloudOff, FileText, TriangleAlert } from 'lucide-react';
import type { ReactNode } from 'react';
import type { Problem } from '../../../protocol/problems';
import {
  attachmentsQuery,
  previewQuery,
  type Rendering,
  serialiseAttachments,
  serialiseFile,
  warningsQuery,
} from '../api/previews';
import type { SavedRequest } from '../outbox/records';
import { Card, Empty } from '../ui/card';
import { Loading } from '../ui/loaded';
import { FileView } from '../ui/pdf-view';
import { useSettled } from '../ui/use-settled';
import { fieldLabel, problemText } from './problems';

interface PreviewState {
  rendering: Rendering | 'loading' | 'unreachable';
  attachments: Rendering[];
  warnings: Problem[];
  /** What still shows the files as they were before the last change. */
  stale: { document: boolean; attachments: boolean };
}

/** Follows the files whenever the typing pauses, or `atOnce`. */
export function usePreview(request: SavedRequest, atOnce: boolean): PreviewState {
  const [text, others] = [serialiseFile(request.document), serialiseAttachments(request)];
  const [settled, settledOthers] = [useSettled(text, atOnce), useSettled(others, atOnce)];
  const attachments = useQuery(attachmentsQuery(settledOthers));
  const { data, errorUpdateCount, isPlaceholderData } = useQuery(previewQuery(settled));
  const warnings = useQuery(warningsQuery(settled));
  const isUnreachable = errorUpdateCount > 0 && (!data || isPlaceholderData);
  return {
    rendering: isUnreachable ? 'unreachable' : (data ?? 'loading'),
    attachments:
      attachments.isPlaceholderData && attachments.errorUpdateCount ? [] : (attachments.data ?? []),
    // Those of an earlier document would stay for as long as the gateway is away.
    warnings: warnings.isPlaceholderData && warnings.errorUpdateCount ? [] : (warnings.data ?? []),
    stale: {
      document: settled !== text || isPlaceholderData,
      attachments: settledOthers !== others || attachments.isPlaceholderData,
    },
  };
}

interface PreviewProps {
  state: PreviewState['rendering'];
  request: SavedRequest;
}

function Placeholder({ state, request }: PreviewProps): ReactNode {
  if (state === 'loading') return <Loading />;
  if (state === 'unreachable')
    return (
      <Empty icon={CloudOff} title="No preview for now">
        The gateway did not answer. You can still submit: the request waits in your outbox.
      </Empty>
    );
  // A field that is still empty is no mistake yet.
  const fault = state.problems.find(({ message }) => !message.startsWith('is required'));
  if (fault)
    return (
      <Empty icon={TriangleAlert} title="The document cannot be made">
        {problemText(fault, request)}
      </Empty>
    );
  const [missing] = state.problems;
  return (
    <Empty icon={FileText} title="No preview yet">
      {missing
        ? `It appears once the required fields are filled in, such as ${fieldLabel(missing.field, request)}.`
        : 'Choose a file to see it here.'}
    </Empty>
  );
}

/** For a preview of what has been changed since. */
export const Dimmed = ({ when, children }: { when: boolean; children: ReactNode }): ReactNode => (
  <div className="dimmable" aria-busy={when}>
    {children}
  </div>
);

export function Preview({ isStale, ...props }: PreviewProps & { isStale: boolean }): ReactNode {
  const file = typeof props.state === 'object' ? props.state.file : undefined;
  const isOld = isStale && typeof props.state === 'object';
  return (
    <Card title="Preview" aside={isOld && <span className="hint">Out of date. Updating…</span>}>
      <Dimmed when={isOld}>
        <FileView file={file} name={props.request.document.filename}>
          <Placeholder {...props} />
        </FileView>
      </Dimmed>
    </Card>
  );
}
