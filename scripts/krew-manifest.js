// Writes the krew manifest for the archives in dist/release, and then the checksums of all that is there.
import { hash } from 'node:crypto';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dump } from 'js-yaml';

const [downloads, homepage] = process.argv.slice(2);
if (!URL.canParse(downloads)) {
  console.error('usage: node scripts/krew-manifest.js URL-OF-THE-ARCHIVES [HOMEPAGE]');
  process.exit(2);
}

const { version, description } = JSON.parse(readFileSync('package.json', 'utf8'));
const files = () => readdirSync('dist/release').filter((file) => file !== 'SHA256SUMS');
const checksum = (file) => hash('sha256', readFileSync(`dist/release/${file}`));

const platforms = files().flatMap((file) => {
  const [, os, arch] = /^unmoor-(linux|darwin|windows)-(\w+)\.tar\.gz$/.exec(file) ?? [];
  const bin = os === 'windows' ? 'unmoor.exe' : 'unmoor';
  return os
    ? { selector: { matchLabels: { os, arch } }, uri: `${downloads}/${file}`, sha256: checksum(file), bin }
    : [];
});
const spec = {
  version: `v${version}`,
  ...(homepage && { homepage }),
  shortDescription: 'Explain and repair stuck objects',
  description: `${description}.`,
  platforms,
};
const manifest = {
  apiVersion: 'krew.googlecontainertools.github.com/v1alpha2',
  kind: 'Plugin',
  metadata: { name: 'unmoor' },
  spec,
};
writeFileSync('dist/release/unmoor.yaml', dump(manifest, { lineWidth: -1 }));
writeFileSync(
  'dist/release/SHA256SUMS',
  files()
    .map((file) => `${checksum(file)}  ${file}\n`)
    .join(''),
);
