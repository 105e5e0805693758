import type { Instant } from '../../kube/kube.ts';
import type { Surroundings } from './functions.ts';
import { memberOf, OPERATORS } from './operators.ts';
import type { Expression, Tree } from './tree.ts';
import {
  asBool,
  asList,
  asNumber,
  asWhole,
  Budget,
  Duration,
  formatValue,
  typeOf,
  type Value,
} from './value.ts';

export interface Evaluation {
  value: Value;
  /** `result` was tested for equality with a value of another type, which no result of its own type could match. */
  mismatch?: string;
}

interface Scope {
  name: string;
  value: Value;
  outer?: Scope;
}

type Run = Surroundings & Pick<Evaluation, 'mismatch'>;
type Of<Kind> = Extract<Tree, { kind: Kind }>;

function lookUp(name: string, scope?: Scope): Value {
  if (!scope) return null;
  return scope.name === name ? scope.value : lookUp(name, scope.outer);
}

function unary({ operator, operand }: Of<'unary'>, scope: Scope, run: Run): Value {
  const value = evaluated(operand, scope, run);
  if (operator === '!') return !asBool(value);
  const sign = operator === '-' ? -1 : 1;
  return value instanceof Duration ? new Duration(sign * value.ms) : sign * asNumber(value);
}

function binary({ operator, left, right }: Of<'binary'>, scope: Scope, run: Run): Value {
  const a = evaluated(left, scope, run);
  if (operator === '??') return a ?? evaluated(right, scope, run);
  const apply = OPERATORS[operator];
  if (!apply) return asBool(a) === (operator === '||') ? a : asBool(evaluated(right, scope, run));
  const b = evaluated(right, scope, run);
  run.budget.weigh(a);
  run.budget.weigh(b);
  if ((operator === '==' || operator === '!=') && a !== null && b !== null && typeOf(a) !== typeOf(b)) {
    const ofResult = [left, right].some((side) => side.kind === 'name' && side.name === 'result');
    if (ofResult) run.mismatch = `mismatched types ${typeOf(a)} and ${typeOf(b)}`;
  }
  return apply(a, b, run.budget);
}

function slice({ owner, from, to }: Of<'slice'>, scope: Scope, run: Run): Value {
  const whole = evaluated(owner, scope, run);
  const [start, end] = [from, to].map((bound) => bound && asWhole(evaluated(bound, scope, run)));
  const part = (typeof whole === 'string' ? whole : asList(whole)).slice(start, end);
  run.budget.spend(part.length);
  return part;
}

function call({ builtin, args }: Of<'call'>, scope: Scope, run: Run): Value {
  const values = args.map((arg) => evaluated(arg, scope, run));
  if (!builtin.shallow) for (const value of values) run.budget.weigh(value);
  return builtin.call(values, run);
}

function loop({ loop, list, body, extra }: Of<'loop'>, scope: Scope, run: Run): Value {
  function each(item: Value, index: number, accumulator?: Value): Value {
    const outer = accumulator === undefined ? scope : { name: '#acc', value: accumulator, outer: scope };
    return evaluated(body, { name: '#', value: item, outer: { name: '#index', value: index, outer } }, run);
  }
  return loop.run(
    asList(evaluated(list, scope, run)),
    each,
    extra && evaluated(extra, scope, run),
    run.budget,
  );
}

function dictionary({ entries }: Of<'map'>, scope: Scope, run: Run): Value {
  run.budget.spend(8 * (1 + entries.length));
  return Object.fromEntries(
    entries.map(([key, value]) => {
      const name = evaluated(key, scope, run);
      run.budget.weigh(name);
      return [formatValue(name), evaluated(value, scope, run)];
    }),
  );
}

function evaluated(tree: Tree, scope: Scope, run: Run): Value {
  run.budget.spend(1);
  switch (tree.kind) {
    case 'literal':
      return tree.value;
    case 'name':
      return lookUp(tree.name, scope);
    case 'list':
      return tree.items.map((item) => evaluated(item, scope, run));
    case 'map':
      return dictionary(tree, scope, run);
    case 'unary':
      return unary(tree, scope, run);
    case 'binary':
      return binary(tree, scope, run);
    case 'choice':
      return evaluated(asBool(evaluated(tree.test, scope, run)) ? tree.yes : tree.no, scope, run);
    case 'let':
      return evaluated(
        tree.body,
        { name: tree.name, value: evaluated(tree.value, scope, run), outer: scope },
        run,
      );
    case 'member': {
      const owner = evaluated(tree.owner, scope, run);
      return owner === null && tree.lenient ? null : memberOf(owner, evaluated(tree.key, scope, run));
    }
    case 'slice':
      return slice(tree, scope, run);
    case 'call':
      return call(tree, scope, run);
    case 'loop':
      return loop(tree, scope, run);
  }
}

/** Throws a `Fault` if the expression does not fit the result, or takes too much work. */
export function evaluate({ tree }: Expression, result: Value, now: Instant): Evaluation {
  const run: Run = { budget: new Budget(), now };
  const value = evaluated(tree, { name: 'result', value: result }, run);
  return { value, mismatch: run.mismatch };
}
