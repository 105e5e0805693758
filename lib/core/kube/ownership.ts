/**
 * Whoever changes a field owns it, and a server-side apply that does not force, such as Helm 4's, fails on a field
 * that another owns. A selector or a list of routes is one field. So Sluice hands back what it changes.
 */
import { type Fields, isFields, without } from './fields.ts';
import { FIELD_MANAGER } from './keys.ts';
import type { KubeObject, ManagedFields } from './kube.ts';
import { patchOf, setting } from './patch.ts';
import type { Write } from './write.ts';

/** Sluice, and those whose work it takes over: Argo's controller, its router plugins and its kubectl plugin. */
const BORROWERS = new RegExp(
  `^(${FIELD_MANAGER}|rollouts-controller|gatewayAPI|openshift|kubectl-argo-rollouts.*)$`,
);
/** These always force, and so meet no conflict. */
const FORCING = /^(sluice|kustomize-controller$)/;
/** It is told to leave alone what Sluice owns, so beside it Sluice must go on owning. */
const ARGO_CD = /^argocd-/;
/** Annotations that no manifest holds. Any other that Sluice writes is a route, such as an ALB's action. */
const MARK = /^(\.$|f:(sluice(\.dev)?|[^/]*argoproj\.io)\/)/;

const under = (fields: unknown, key: string): Fields =>
  isFields(fields) && isFields(fields[key]) ? fields[key] : {};

const isEmpty = (fields: Fields): boolean => Object.keys(fields).length === 0;

/** In a set of fields `{}` stands for the field itself, so one that is emptied must go. */
const withChild = (fields: Fields, key: string, child: Fields): Fields =>
  isEmpty(child) ? without(fields, [key]) : { ...fields, [key]: child };

function unionOf(a: Fields, b: Fields): Fields {
  const keys = Object.keys({ ...a, ...b });
  return Object.fromEntries(keys.map((key) => [key, unionOf(under(a, key), under(b, key))]));
}

/** The fields, less those that a manifest may hold. */
function marksIn(fields: Fields): Fields {
  const metadata = under(fields, 'f:metadata');
  const annotations = under(metadata, 'f:annotations');
  const routes = Object.keys(annotations).filter((key) => !MARK.test(key));
  const rest = without(fields, ['f:spec', 'f:template']);
  return routes.length > 0
    ? withChild(rest, 'f:metadata', withChild(metadata, 'f:annotations', without(annotations, routes)))
    : rest;
}

/** Those of a pod template, in a workload's spec or in a PodTemplate. */
function templateIn(fields: Fields | undefined): Fields {
  const templateOf = (parent: unknown): Fields => withChild({}, 'f:template', under(parent, 'f:template'));
  return withChild(templateOf(fields), 'f:spec', templateOf(under(fields, 'f:spec')));
}

const hasBorrowed = ({ manager = '', operation, subresource, fieldsV1 = {} }: ManagedFields): boolean =>
  BORROWERS.test(manager) &&
  operation === 'Update' &&
  !subresource &&
  JSON.stringify(marksIn(fieldsV1)) !== JSON.stringify(fieldsV1);

/** The entries of those who apply the object on the server, and may not force. */
export function appliersOf({ metadata: { managedFields = [] } }: KubeObject): ManagedFields[] {
  if (managedFields.some(({ manager = '' }) => ARGO_CD.test(manager))) return [];
  return managedFields.filter(
    ({ manager = '', operation, subresource }) =>
      operation === 'Apply' && !subresource && !FORCING.test(manager),
  );
}

/** With the appliers' entries as they were before a write, which took fields from them, or even their last. */
function entriesOf(object: KubeObject, before: KubeObject): ManagedFields[] {
  const { managedFields = [] } = object.metadata;
  const appliers = appliersOf(before);
  const isReplaced = (entry: ManagedFields): boolean =>
    appliersOf(object).includes(entry) && appliers.some(({ manager }) => manager === entry.manager);
  return [...appliers, ...managedFields.filter((entry) => !isReplaced(entry))];
}

/**
 * The write that hands an object's fields back, if it needs one. It cannot be part of the write that changes them:
 * the server adds those to the writer's entry last.
 *
 * One that no applier had is left with no owner, so an apply leaves `paused` alone. But a whole template goes
 * to its applier, whose next apply then also removes what an `undo` brought back and the manifest no longer has.
 */
export function handBackOf(object: KubeObject, before: KubeObject = object): Write | undefined {
  const { deletionTimestamp } = object.metadata;
  const managedFields = entriesOf(object, before);
  const appliers = appliersOf({ ...object, metadata: { ...object.metadata, managedFields } });
  const borrowed = appliers.length > 0 && !deletionTimestamp ? managedFields.filter(hasBorrowed) : [];
  if (borrowed.length === 0) return undefined;
  const heir = appliers.find(({ fieldsV1 }) => !isEmpty(templateIn(fieldsV1))) ?? appliers[0];
  const template = borrowed.map(({ fieldsV1 }) => templateIn(fieldsV1)).reduce(unionOf);
  const entries = managedFields.flatMap((entry) => {
    const { fieldsV1: fields = {} } = entry;
    if (entry === heir) return [{ ...entry, fieldsV1: unionOf(fields, template) }];
    if (!borrowed.includes(entry)) return [entry];
    return isEmpty(marksIn(fields)) ? [] : [{ ...entry, fieldsV1: marksIn(fields) }];
  });
  const reason = `its fields go back to field manager "${heir?.manager}"`;
  return patchOf(object, [setting('/metadata/managedFields', entries)], reason);
}
