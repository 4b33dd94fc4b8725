import { readFileSync } from 'node:fs';
import { Ajv } from 'ajv';
import ts from 'typescript';
import { expect, test } from 'vitest';
import schema from '../../schema/report.schema.json' with { type: 'json' };
import { finding, report, reportSaying, stuckNamespace, teardown } from '../../test/support/reports.ts';
import { renderJson } from './json.ts';

const validate = new Ajv({ strict: true }).compile(schema);

test('accepts reports, also with fields that it does not know', () => {
  for (const sample of [report(), stuckNamespace, teardown, reportSaying('x'), report({ later: true })]) {
    validate(JSON.parse(renderJson(sample)));
    expect(validate.errors).toBeNull();
  }
});

test.each([
  ['another version', report({ apiVersion: 'unmoor/v2' })],
  ['no gaps', report({ gaps: undefined })],
  ['a cause that is not text', report({ findings: [finding({ cause: 7 })] })],
  ['a culprit without a name', report({ findings: [finding({ culprit: { kind: 'Pod' } })] })],
])('refuses %s', (_name, sample) => {
  expect(validate(JSON.parse(renderJson(sample)))).toBe(false);
});

test('accepts a cause that a later release may add', () => {
  expect(validate(JSON.parse(renderJson(report({ findings: [finding({ cause: 'gremlins' })] }))))).toBe(true);
});

test('describes every field of the types, and requires the same ones', () => {
  const source = ['report', 'ref'].map((name) => readFileSync(`src/model/${name}.ts`, 'utf8')).join('\n');
  const types = ts.createSourceFile('model.ts', source, ts.ScriptTarget.Latest).statements;
  const { ref, finding, evidence, remedy, gap, impact, step } = schema.definitions;
  const parts = {
    Report: schema,
    Ref: ref,
    Finding: finding,
    Evidence: evidence,
    Remedy: remedy,
    Gap: gap,
    Impact: impact,
    StepReport: step,
  };
  for (const [name, part] of Object.entries(parts)) {
    const { members } = types.find((type) => type.name?.text === name);
    const namesOf = (fields) => fields.map((field) => field.name.text).sort();
    expect(Object.keys(part.properties), name).toEqual(expect.arrayContaining(namesOf(members)));
    expect(part.required.toSorted(), name).toEqual(namesOf(members.filter((field) => !field.questionToken)));
  }
});
