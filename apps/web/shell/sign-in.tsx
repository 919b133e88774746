import { useQuery } from '@tanstack/react-query';
import { Inbox } from 'lucide-react';
import { type ReactNode, type SubmitEvent, useEffect, useState } from 'react';
import { signInWaysSchema } from '../../../protocol/api';
import { parkAddress } from '../api/address';
import { describeError, fetchJson, problemIn } from '../api/http';
import { isTokenShaped, signIn } from '../api/session';
import { useCell } from '../cell';
import icon from '../icon.svg';
import { outbox } from '../outbox/outbox';
import { Button } from '../ui/buttons';
import { Field } from '../ui/field';
import { Notice } from '../ui/notice';
import { Page } from '../ui/page';
import { counted } from '../words/format';
import { announceToAnyone } from './announcer';

const REFUSED = 'This token was not accepted.';

export function SignIn({ why }: { why?: string }): ReactNode {
  const { data: ways } = useQuery({
    queryKey: ['sign-in'],
    queryFn: ({ signal }) => fetchJson(signInWaysSchema, 'sign-in', { signal }),
  });
  const start = new URLSearchParams({ next: location.pathname + location.search });
  const [token, setToken] = useState('');
  const [error, setError] = useState<string>();
  const { waiting } = useCell(outbox);

  useEffect(() => {
    // Another tab may have signed in meanwhile.
    const tryCookie = (): void => void signIn().catch(() => {});
    addEventListener('focus', tryCookie);
    return () => removeEventListener('focus', tryCookie);
  }, []);

  function refuse(message: string): void {
    setError(message);
    announceToAnyone(message);
  }

  function submit(event: SubmitEvent): void {
    event.preventDefault();
    if (!isTokenShaped(token.trim())) refuse(REFUSED);
    else
      signIn(token.trim()).catch((failure: unknown) =>
        refuse(
          problemIn(failure, 'unauthenticated')
            ? REFUSED
            : (problemIn(failure, 'forbidden')?.detail ?? describeError(failure)),
        ),
      );
  }

  return (
    <div className="sign-in">
      <p className="brand">
        <img src={icon} alt="" /> Z29C
      </p>
      <div className="card">
        <Page title="Sign in to continue" lead={why}>
          {waiting > 0 && (
            <Notice tone="info" icon={Inbox} title={`${counted(waiting, 'item')} kept in the outbox`}>
              Sending goes on, under the same key, once the same person has signed in.
            </Notice>
          )}
          <form className="stack" onSubmit={submit}>
            {ways?.oidc && (
              <a className="button primary" href={`/v1/oidc/start?${start}`} onClick={parkAddress}>
                Sign in with your company account
              </a>
            )}
            <Field
              label={ways?.oidc ? 'Or an access token' : 'Access token'}
              hint="Your operator has it. In development, open the link that npm start prints."
              error={error}
            >
              {(control) => (
                <input
                  {...control}
                  type="password"
                  autoComplete="current-password"
                  required
                  value={token}
                  onChange={({ target }) => setToken(target.value)}
                />
              )}
            </Field>
            <Button type="submit" kind={ways?.oidc ? undefined : 'primary'}>
              Sign in
            </Button>
          </form>
        </Page>
      </div>
    </div>
  );
}
