import { useEffect, useState } from 'react';

const TYPING_PAUSE_MS = 400;

/** Follows the text whenever the typing pauses, or `atOnce`. */
export function useSettled(text: string, atOnce = false): string {
  const [settled, setSettled] = useState(text);
  if (atOnce && settled !== text) setSettled(text);
  useEffect(() => {
    const timer = setTimeout(setSettled, TYPING_PAUSE_MS, text);
    return () => clearTimeout(timer);
  }, [text]);
  return settled;
}
