import { expect, test } from 'vitest';
import { applyJsonPatch, applyMergePatch } from '../../../lib/local/embedded/patches.ts';

const object = () => ({ spec: { hosts: ['a'], port: 80 } });

test('a JSON Patch moves and copies', () => {
  const target = object();
  applyJsonPatch(target, [
    { op: 'copy', from: '/spec/hosts', path: '/spec/aliases' },
    { op: 'move', from: '/spec/port', path: '/spec/hosts/-' },
  ]);
  expect(target).toEqual({ spec: { hosts: ['a', 80], aliases: ['a'] } });
});

test.each([
  { op: 'remove', path: '/spec/absent' },
  { op: 'replace', path: '/spec/hosts/1', value: 'b' },
  { op: 'add', path: '/spec/hosts/2', value: 'b' },
  { op: 'add', path: '/status/phase', value: 'Healthy' },
  { op: 'test', path: '/status/phase', value: null },
  { op: 'test', path: '/spec/port', value: null },
  { op: 'copy', from: '/spec/absent', path: '/spec/port' },
  { op: 'move', from: '/status/phase', path: '/spec/port' },
  { op: 'add', path: '/__proto__/port', value: 1 },
  { op: 'replace', path: '', value: {} },
  { op: '_get', path: '/spec' },
])('$op at $path is refused', (operation) => {
  expect(() => applyJsonPatch(object(), [operation])).toThrow(expect.objectContaining({ code: 422 }));
});

test('a merge patch keeps labels named prototype and constructor, and those after them', () => {
  const [target, labels] = [{ labels: {} }, { prototype: 'yes', constructor: 'ci', team: 'shop' }];
  applyMergePatch(target, { labels });
  expect(Object.entries(target.labels)).toEqual(Object.entries(labels));
});
