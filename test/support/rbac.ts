import type { ApiRequest } from '../../lib/cluster/transport.ts';
import { targetOf } from '../../lib/local/embedded/target.ts';
import { rbacObjects } from '../../lib/operations/rbac.ts';

/** With the roles that an operator binds namespace by namespace, and without those for people. */
const RULES = rbacObjects().flatMap(({ metadata, rules = [] }) =>
  metadata.labels || metadata.name === 'sluice-policy-editor' ? [] : rules,
);
const VERBS = { POST: 'create', PUT: 'update', PATCH: 'patch', DELETE: 'delete' };

/** The right that a request needs and the shipped RBAC does not give, if there is one. */
export function missingRightOf({ method, path }: ApiRequest): string | undefined {
  // Every identity may use discovery, and ask about itself.
  if (/^\/(version|api(\/v1)?|apis\/[^/]+\/[^/]+(\/selfsubject\w+)?)$/.test(path)) return undefined;
  const { resource, name, subresource, query } = targetOf(path);
  const [group, plural] = resource.split('/');
  const verb = VERBS[method] ?? (name ? 'get' : query.has('watch') ? 'watch' : 'list');
  const asked = subresource ? `${plural}/${subresource}` : plural;
  const granted = RULES.some(
    ({ apiGroups, resources, verbs }) =>
      apiGroups.includes(group) && resources.includes(asked) && verbs.includes(verb),
  );
  return granted ? undefined : `${verb} ${asked}${group && `.${group}`}`;
}
