import { execFileSync } from 'node:child_process';

/** A new self-signed certificate for 127.0.0.1, and its key. */
export function loopbackCertificate(keyType = 'ec -pkeyopt ec_paramgen_curve:prime256v1') {
  const request = `req -x509 -newkey ${keyType} -nodes -days 2 -keyout - -subj /CN=test`;
  const pem = execFileSync('openssl', [...request.split(' '), '-addext', 'subjectAltName=IP:127.0.0.1'], {
    encoding: 'utf8',
    stdio: 'pipe',
  });
  const split = pem.indexOf('-----BEGIN CERTIFICATE');
  return { key: pem.slice(0, split), cert: pem.slice(split) };
}
