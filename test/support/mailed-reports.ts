/** A report as RFC 3464 has it. `returned` is the headers of the mail that it is about, and `actions` is by recipient. */
export const deliveryReport = (returned: string, actions: Record<string, string>) =>
  [
    'From: MAILER-DAEMON@example.org\nSubject: Delivery status\nContent-Type: multipart/report; report-type=delivery-status; boundary=part',
    '--part\nContent-Type: message/delivery-status',
    'Reporting-MTA: dns; example.org',
    ...Object.entries(actions).map(
      ([address, action]) =>
        `Final-Recipient: rfc822; ${address}\nAction: ${action}\nStatus: ${action === 'failed' ? '5.1.1' : '2.0.0'}`,
    ),
    '--part\nContent-Type: text/rfc822-headers',
    `${returned}\n--part--\n`,
  ].join('\n\n');
