import type { DestinationType } from './adapter';

/** Loaded on first use, so that a process pays only for the libraries that its config needs. */
export const DESTINATION_TYPES: Record<string, () => DestinationType> = {
  http: () => require('./http/http').httpDestination,
  smtp: () => require('./smtp/smtp').smtpDestination,
  resend: () => require('./resend/resend').resendDestination,
  postmark: () => require('./postmark/postmark').postmarkDestination,
  s3: () => require('./s3/s3').s3Destination,
  sftp: () => require('./sftp/sftp').sftpDestination,
  folder: () => require('./folder/folder').folderDestination,
  module: () => require('./module/module').moduleDestination,
};
