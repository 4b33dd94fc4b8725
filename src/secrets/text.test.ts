import fc from 'fast-check';
import { expect, it } from 'vitest';
import { IN_TEXT, MARK } from '../../test/support/planted.ts';
import { maskFields } from './fields.ts';
import { maskCredentials, scrub } from './text.ts';

it.each(IN_TEXT)('hides the secret in %s', (text) => {
  expect(text).toMatch(MARK);
  expect(scrub(text)).not.toMatch(MARK);
  expect(scrub(scrub(text))).toBe(scrub(text));
});

it.each([
  [
    'GET https://u:pw@db/x?token=abc&b=1 Bearer eyJ {"password":"p"} secret "keys" not found',
    'GET https://db Bearer [redacted] {"password":"[redacted]"} secret "keys" not found',
  ],
  ['Post "https://hook.ops.svc:443/validate?timeout=10s": EOF', 'Post "https://hook.ops.svc:443": EOF'],
  ['Get "https://[::1]:6443/api": EOF (see http://[::1])', 'Get "https://[::1]:6443": EOF (see http://[::1])'],
  ['login with password=a,b: connection refused', 'login with password=[redacted]: connection refused'],
  ['{Host:db Password:two words Port:5432}', '{Host:db Password:[redacted] Port:5432}'],
  ['Authorization: Basic dTpw== failed', 'Authorization: [redacted] failed'],
])('shows what is around the secret in %s', (text, shown) => {
  expect(scrub(text)).toBe(shown);
});

it.each([
  'failed to get secret: Secret "db-password" not found',
  'cannot get credentials: ProviderConfig.aws.crossplane.io "default" not found',
  'cannot get the token: secret shop/api-token not found',
  'Secret "0b1c2d3e4f5a6b7c8d9e0f1a2b3c4d5e" not found',
  'failed to refresh token: context deadline exceeded',
  'failed to retrieve credentials: NoCredentialProviders: no valid providers in chain',
  'password authentication failed for user "app" (using password: YES)',
  'failed to read credentials: i/o timeout',
  'failed to get auth: 401 Unauthorized',
  'could not get secret: shop/db-login',
  'error syncing key: shop/blue',
  'KMS key: arn:aws:kms:us-east-1:123456789012:key/7a62c49f is pending deletion',
  'still has subnet=subnet-0123456789abcdef0 in vpc=vpc-0123456789abcdef0',
  'SecretStore: vault is not ready; secretName: db',
  'bearer token has expired; Basic authentication is off',
  'secrets "db" is forbidden: User "system:serviceaccount:external-secrets:external-secrets" cannot get resource "secrets"',
  'User "oidc:ann@example.test" cannot list resource "pods" in API group ""',
  'operation error EC2: DeleteVolume, https response error StatusCode: 400, RequestID: 7a62c49f-347e-4fc4-9331-6e8e00000000, api error VolumeInUse: vol-0123456789abcdef0 is attached',
  'arn:aws:sts::123456789012:assumed-role/ops/ann@example.test is not authorized to perform: s3:DeleteBucket',
  'Status=409 Code="InUseSubnetCannotBeDeleted" Message="Subnet a is in use by /subscriptions/7a62c49f-347e-4fc4-9331-6e8e00000000/resourceGroups/MC_shop_westeurope"',
  '{"error":{"code":"BucketNotEmpty","message":"The bucket is not empty","retry":false}}',
  'rpc error: code = Internal desc = pvc-7a62c49f-347e-4fc4-9331-6e8e00000000 is mounted by web-7d9f8b6c5-x2x4z',
  'conversion webhook for shop.test/v1, Kind=Widget failed: dial tcp 10.0.0.1:443: connect: connection refused',
  'status.storedVersions[0]: Invalid value: "v1beta1": must appear in spec.versions',
  'expression failed: no such key: name',
  'exceeded quota: q, requested: count/secrets=1, used: secrets=50',
  'cannot pull ghcr.test/shop:1.2@sha256:0b1c2d3e4f5a6b7c8d9e0f1a2b3c4d5e0b1c2d3e4f5a6b7c8d9e0f1a2b3c4d5e',
  'at run (file:///app/dist/main.js:10:5) for aws:///us-east-1a/i-0123456789abcdef0',
  "widgets.shop.test \"a\" is forbidden: ValidatingAdmissionPolicy 'p' with binding 'b' denied request: drain it first",
  "secrets \"db\" is forbidden: ValidatingAdmissionPolicy 'unmoor-protect' with binding 'unmoor-protect' denied request: Secret db is protected",
  'annotate it with unmoor.dev/allow-delete=true, or run `unmoor delete secret/db -n shop --dry-run`',
])('leaves alone %s', (text) => {
  expect(scrub(text)).toBe(text);
});

it('hides a password whatever signs it holds', () => {
  const password = fc.string({ unit: fc.constantFrom(...'ab1@,&#?/:;=!$%*+~^|\\-_.'), maxLength: 8 });
  const frame = fc.constantFrom(
    'dial pg://app:%@db.test/x failed',
    'password=% failed',
    '{Password:%}',
    'app:%@tcp(db)',
  );
  const check = (head, text) => !scrub(text.replace('%', () => `p${head}zq7x`)).includes('zq7x');
  fc.assert(fc.property(password, frame, check), { seed: 9, numRuns: 2000 });
});

it('gets through a long run of whatever its patterns start with', () => {
  for (const piece of ['a', 'a=', 'a:', 'a://', 'key:[', '"\\', '--', 'password ', ' a:b', 'admission webhook "', '<'])
    expect(scrub(`${piece.repeat(2e5 / piece.length)} Bearer zq7x`)).not.toContain('zq7x');
});

it('shows the fields that someone asked to see, but for their credentials', () => {
  const fields = {
    args: ['--log-format=json', '--token', 'a', '--password=b'],
    env: [
      { name: 'MODE', value: 'fast' },
      { name: 'API_KEY', value: 'c' },
    ],
    secretKeyRef: { name: 'db', key: 'password' },
    pin: 1234,
    passwords: { ann: ['d'] },
    secret: { secretName: 'tls' },
  };
  expect(maskFields(fields, [], maskCredentials)).toEqual({
    ...fields,
    args: ['--log-format=json', '--token', '[redacted]', '--password=[redacted]'],
    env: [fields.env[0], { name: 'API_KEY', value: '[redacted]' }],
    pin: '[redacted]',
    passwords: { ann: ['[redacted]'] },
  });
});
