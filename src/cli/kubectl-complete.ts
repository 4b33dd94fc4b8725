#!/usr/bin/env node
// `kubectl_complete-unmoor`. It is a file of its own because a package manager's shim hides the name that we were
// called by, and words that are being completed must never be taken for a command.
import { runProgram } from './program.ts';
import { processTerminal } from './terminal.ts';

process.exitCode = await runProgram(['__complete', '--', ...process.argv.slice(2)], processTerminal());
