// Packs dist/bin for this system into dist/release, named as Go and krew name systems.
import { execFileSync } from 'node:child_process';
import { copyFileSync, existsSync, mkdirSync, readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';

const system = process.platform === 'win32' ? 'windows' : process.platform;
const architecture = process.arch === 'x64' ? 'amd64' : process.arch;
const archive = `dist/release/unmoor-${system}-${architecture}.tar.gz`;

// The binary holds Node, whose licence has to travel with it.
const licences = ['LICENSE', '../LICENSE', '../share/doc/nodejs/LICENSE'].map((path) =>
  join(dirname(process.execPath), path),
);
const licence = licences.find(existsSync);
if (!licence) throw new Error(`Node's licence is in none of ${licences.join(', ')}`);

copyFileSync(licence, 'dist/bin/LICENSE-node');
mkdirSync('dist/release', { recursive: true });
copyFileSync('LICENSE', 'dist/bin/LICENSE');
execFileSync('tar', ['-czf', archive, '-C', 'dist/bin', ...readdirSync('dist/bin')], { stdio: 'inherit' });
console.log(archive);
