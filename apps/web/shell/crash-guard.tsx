import { Component, type ReactNode } from 'react';
import { Page } from '../ui/page';

/** Keeps a fault in one page from unmounting the app, and with it the sending of the outbox. */
export class CrashGuard extends Component<{ children: ReactNode }, { crashed: boolean }> {
  override state = { crashed: false };

  static getDerivedStateFromError(): { crashed: boolean } {
    return { crashed: true };
  }

  override render(): ReactNode {
    if (!this.state.crashed) return this.props.children;
    return (
      <Page
        title="This page could not be shown"
        lead="What you have confirmed is safe in your outbox."
        narrow
      >
        <a href="/">Load the app again</a>
      </Page>
    );
  }
}
