import { useQuery } from '@tanstack/react-query';
import { type ReactNode, useEffect, useRef, useState } from 'react';
import type { Message } from '../../../protocol/files';
import { withoutControls } from '../../../protocol/printable';
import { describeError } from '../api/http';
import { messageQuery } from '../api/previews';
import { capitalised } from '../words/format';

const MAX_FRAME_PIXELS = 1200;
const REMOTE_PICTURE = /(?:\b(?:src|srcset|background)\s*=|url\()\s*["']?(?:https?:)?\/\//i;

/** A mail step's own words, apart from its other params. */
export function splitOwnMessage({ subject, text, html, ...others }: Record<string, unknown>): {
  message?: Message;
  others: Record<string, unknown>;
} {
  const asText = (value: unknown): string | undefined => (value ? String(value) : undefined);
  const message = { subject: asText(subject) ?? '', text: asText(text), html: asText(html) };
  return { message: subject || text || html ? withoutControls(message) : undefined, others };
}

/** The gateway's page for it has no origin and loads nothing, so the HTML cannot reach this app. */
function HtmlFrame({ html }: { html: string }): ReactNode {
  const frame = useRef<HTMLIFrameElement>(null);
  const [isLoaded, setLoaded] = useState(false);
  const [height, setHeight] = useState<number>();
  useEffect(() => {
    const hear = ({ source, data }: MessageEvent<unknown>): void => {
      if (source === frame.current?.contentWindow && typeof data === 'number' && data > 0)
        setHeight(Math.min(data, MAX_FRAME_PIXELS));
    };
    addEventListener('message', hear);
    return () => removeEventListener('message', hear);
  }, []);
  useEffect(() => {
    if (isLoaded) frame.current?.contentWindow?.postMessage(html, '*');
  }, [html, isLoaded]);
  return (
    <iframe
      ref={frame}
      title="The message"
      src="/mail-frame"
      sandbox="allow-scripts"
      height={height}
      onLoad={() => setLoaded(true)}
    />
  );
}

export function MessageView({ message: { subject, text, html } }: { message: Message }): ReactNode {
  const plain = text && <p dir="auto">{text}</p>;
  return (
    <section className="message" aria-label="Preview of the mail">
      <strong dir="auto">{subject}</strong>
      {html ? <HtmlFrame html={html} /> : plain}
      {html && REMOTE_PICTURE.test(html) && (
        <p className="hint">It has pictures from the web, which are not loaded here.</p>
      )}
      {html && plain && (
        <details>
          <summary>As plain text</summary>
          {plain}
        </details>
      )}
    </section>
  );
}

/** A message as today's template would compose it. `document` is as `serialiseForMessage` gives it. */
export function MessagePreview({ document, name }: { document: string; name: string }): ReactNode {
  const { data, error } = useQuery(messageQuery(document, name));
  if (error) return <p className="hint">No preview of the message for now. {describeError(error)}</p>;
  if (!Array.isArray(data)) return data && <MessageView message={data} />;
  const fault = data.find(({ field }) => !field.startsWith('document'));
  return fault ? (
    <p className="error">{capitalised(fault.message)}</p>
  ) : (
    <p className="hint">The message appears here once the document can be made.</p>
  );
}
