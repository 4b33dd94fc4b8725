#!/usr/bin/env node
import { runProgram } from './program.ts';
import { processTerminal } from './terminal.ts';

// No top-level await: Node's single executable runs this as CommonJS.
void runProgram(process.argv.slice(2), processTerminal()).then((code) => {
  process.exitCode = code;
});
