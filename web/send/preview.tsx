import { keepPreviousData, useQuery } from '@tanstack/react-query';
import { CloudOff, FileText, TriangleAlert } from 'lucide-react';
import { type ReactNode, useEffect, useState } from 'react';
import type { Problem } from '../../protocol/problems';
import { previewQuery, type Rendering, textOf, warningsQuery } from '../api/previews';
import type { SavedRequest } from '../outbox/records';
import { Card, Empty } from '../ui/card';
import { Loading } from '../ui/loaded';
import { PdfView, Sheet } from '../ui/pdf-view';
import { fieldLabel, problemText } from './problems';

const TYPING_PAUSE_MS = 400;

interface PreviewState {
  rendering: Rendering | 'loading' | 'unreachable';
  warnings: Problem[];
  /** False while it is still that of the document before the last change. */
  isCurrent: boolean;
}

/** Follows the document whenever the typing pauses, or `atOnce`. */
export function usePreview(document: SavedRequest['document'], atOnce: boolean): PreviewState {
  const text = textOf(document);
  const [settled, setSettled] = useState(text);
  if (atOnce && settled !== text) setSettled(text);
  useEffect(() => {
    const timer = setTimeout(setSettled, TYPING_PAUSE_MS, text);
    return () => clearTimeout(timer);
  }, [text]);
  const { data, errorUpdateCount, isPlaceholderData } = useQuery({
    ...previewQuery(settled),
    placeholderData: keepPreviousData,
  });
  const warnings = useQuery({ ...warningsQuery(settled), placeholderData: keepPreviousData }).data ?? [];
  const isUnreachable = errorUpdateCount > 0 && (!data || isPlaceholderData);
  return {
    rendering: isUnreachable ? 'unreachable' : (data ?? 'loading'),
    warnings,
    isCurrent: settled === text && !isPlaceholderData,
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
        : 'Choose a PDF to see it here.'}
    </Empty>
  );
}

export function Preview(props: PreviewProps): ReactNode {
  const file = typeof props.state === 'object' ? props.state.file : undefined;
  return (
    <Card title="Preview">
      {file ? (
        <PdfView file={file} />
      ) : (
        <Sheet>
          <Placeholder {...props} />
        </Sheet>
      )}
    </Card>
  );
}
