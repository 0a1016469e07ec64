// What HIP can be asked about a graph that has not been instantiated.
import { buildSchema } from '../../../api/build-schema.js';
import { hip } from '../../../core.js';
import type { hipGraph_t, hipGraphNode_t, hipStream_t } from '../../../index.js';
import { addTo } from '../../../base/group.js';

export type NodeKind = 'kernel' | 'copy' | 'fill' | 'host' | 'child';

const KINDS: readonly (readonly [prefix: string, kind: NodeKind])[] = [
  ['Kernel', 'kernel'],
  ['Memcpy', 'copy'],
  ['Memset', 'fill'],
  ['Host', 'host'],
  ['Graph', 'child'],
  ['ChildGraph', 'child'],
];

/** The numbers of an enum differ from release to release. */
export function nameIn(enumeration: string, value: number): string {
  const values = Object.entries(buildSchema().enums[enumeration]?.values ?? {});
  return values.find(([, each]) => each === value)?.[0] ?? '';
}

/** From the word by which functions and node types name it. Nothing for one that leaves memory alone. */
export function kindNamed(word: string): NodeKind | undefined {
  return KINDS.find(([prefix]) => word.startsWith(prefix))?.[1];
}

export function kindOfType(type: number): NodeKind | undefined {
  return kindNamed(nameIn('hipGraphNodeType', type).replace('hipGraphNodeType', ''));
}

function check(result: number): void {
  if (result !== 0) throw new Error(`HIP would not describe a graph: ${nameIn('hipError_t', result)}`);
}

export function kindOf(node: hipGraphNode_t): NodeKind | undefined {
  const type = { value: 0 };
  check(hip.hipGraphNodeGetType(node, type));
  return kindOfType(type.value);
}

export function childOf(node: hipGraphNode_t): hipGraph_t {
  const child = { value: 0n as hipGraph_t };
  check(hip.hipGraphChildGraphNodeGetGraph(node, child));
  return child.value;
}

export function nodesOf(graph: hipGraph_t): hipGraphNode_t[] {
  const count = { value: 0n };
  check(hip.hipGraphGetNodes(graph, null, count));
  const nodes = new BigUint64Array(Number(count.value));
  if (nodes.length > 0) check(hip.hipGraphGetNodes(graph, nodes, count));
  return [...nodes] as hipGraphNode_t[];
}

function edgesOf(graph: hipGraph_t): [from: bigint, to: bigint][] {
  const count = { value: 0n };
  check(hip.hipGraphGetEdges(graph, null, null, count));
  const [from, to] = [new BigUint64Array(Number(count.value)), new BigUint64Array(Number(count.value))];
  if (from.length > 0) check(hip.hipGraphGetEdges(graph, from, to, count));
  return Array.from(from, (node, index) => [node, to[index] as bigint]);
}

/** In the order in which onLaunch is given the kernels: HIP's own, as far as their dependencies allow. */
export function orderedNodes(graph: hipGraph_t): hipGraphNode_t[] {
  const vertices = nodesOf(graph).map((node, position) => ({ node, position, waitsFor: 0 }));
  const byNode = new Map(vertices.map((vertex) => [vertex.node as bigint, vertex]));
  const dependents = new Map<bigint, typeof vertices>();
  for (const [from, to] of edgesOf(graph)) {
    const dependent = byNode.get(to);
    if (!dependent) continue;
    dependent.waitsFor++;
    addTo(dependents, from, dependent);
  }
  const ordered: hipGraphNode_t[] = [];
  const ready = vertices.filter(({ waitsFor }) => waitsFor === 0).reverse();
  for (let next; (next = ready.pop());) {
    ordered.push(next.node);
    for (const dependent of dependents.get(next.node) ?? []) {
      if (--dependent.waitsFor > 0) continue;
      ready.splice(ready.findLastIndex(({ position }) => position > dependent.position) + 1, 0, dependent);
    }
  }
  return ordered;
}

/** The graph that a stream's work is being added to. */
export function graphCapturedBy(stream: hipStream_t): hipGraph_t | undefined {
  const graph = { value: 0n as hipGraph_t };
  if (stream !== 0n) hip.hipStreamGetCaptureInfo_v2(stream, { value: 0 }, { value: 0n }, graph, null, null);
  return graph.value || undefined;
}
