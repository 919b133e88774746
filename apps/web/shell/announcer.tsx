import { type ReactNode, useEffect, useRef } from 'react';
import { currentCaller, sessionState } from '../api/session';
import { createCell, useCell } from '../cell';

/** Messages that come together must all be there for a screen reader to pick up. */
const KEPT = 3;

const messages = createCell<{ id: number; text: string }[]>([]);
let count = 0;
sessionState.subscribe(() => messages.set([]));

/** Work that ends after its session is not announced, since someone else may be listening by then. */
export function announce(text: string): void {
  if (currentCaller()) announceToAnyone(text);
}

export function announceToAnyone(text: string): void {
  messages.set([...messages.get(), { id: ++count, text }].slice(-KEPT));
}

/** Speaks when the text changes, so polls that find nothing new are silent. The first text is not news, by default. */
export function useAnnouncement(text: string | undefined, firstIsNews = false): void {
  const last = useRef(firstIsNews ? undefined : text);
  useEffect(() => {
    if (text && text !== last.current) announce(text);
    last.current = text;
  }, [text]);
}

/** The app's one live region. */
export function Announcer(): ReactNode {
  return (
    <div className="unseen" role="log" aria-live="polite" aria-label="Announcements">
      {useCell(messages).map(({ id, text }) => (
        <p key={id}>{text}</p>
      ))}
    </div>
  );
}
