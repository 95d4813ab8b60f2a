'use strict';

const { memberNames } = require('../exported/object');
const native = require('../base/native');

const keywords = `async await break case catch class const continue debugger default delete do else export extends false
  finally for function if import in instanceof let new null of return static super switch this throw true try typeof
  using var void while yield require module exports __filename __dirname`.split(/\s+/);

/** @type {(scope: InstanceType<typeof import('./scope').Scope>, path: string[]) => string[]} */
exports.completions = (scope, [first, ...rest]) => {
  if (first === undefined) {
    return [
      ...Object.keys(scope.view),
      ...Object.keys(scope.provided),
      ...Object.getOwnPropertyNames(globalThis),
      ...keywords,
    ];
  }
  const root = scope.binding(first).lookUp();
  const value = root === native.missing ? undefined : rest.reduce((holder, key) => holder?.[key], root);
  if (value === undefined || value === null) return [];

  const handler = native.handlerOf(value);
  const keys = handler && !Array.isArray(value) ? native.keys(handler).map(String) : [];
  const names = handler
    ? [...keys, ...native.members(handler), ...memberNames(handler.natives)]
    : memberNames(Object(value));
  return names.filter((name) => /^[$_\p{ID_Start}][$\p{ID_Continue}]*$/u.test(name));
};
