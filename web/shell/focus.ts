import { useEffect } from 'react';

/**
 * An update never takes focus, but it may remove the element that has it: a review that ends, or the status
 * heading when the receipt comes. Focus then goes to the current milestone, or else to the page's heading.
 */
export function useFocusRescue(): void {
  useEffect(() => {
    let focused: Element | null = null;
    const remember = (): void => {
      focused = document.activeElement;
    };
    const observer = new MutationObserver(() => {
      if (!focused || focused.isConnected || document.activeElement !== document.body) return;
      const haven =
        document.querySelector<HTMLElement>('[aria-current="step"]') ?? document.querySelector('h1');
      haven?.focus({ preventScroll: true });
    });
    document.addEventListener('focusin', remember);
    observer.observe(document.body, { childList: true, subtree: true });
    return () => {
      document.removeEventListener('focusin', remember);
      observer.disconnect();
    };
  }, []);
}
