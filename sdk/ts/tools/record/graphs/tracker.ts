// Follows how a program builds and changes its graphs, so as to know what a launch of one will do.
import { type Copy, type Fill, hip, onEnter, onExit } from '../../../core.js';
import type {
  HIP_MEMCPY3D,
  hipGraph_t,
  hipGraphNode_t,
  hipMemcpy3DParms,
  hipMemsetParams,
} from '../../../index.js';
import type { Session } from '../session.js';
import {
  describeCaptured,
  describeCopy,
  describeDriverCopy,
  describeFill,
  describeRowCopy,
  type NodeTransfer,
} from './parameters.js';
import {
  childOf,
  graphCapturedBy,
  kindNamed,
  kindOf,
  kindOfType,
  type NodeKind,
  nodesOf,
  orderedNodes,
} from './queries.js';

export interface Step {
  readonly kind: Exclude<NodeKind, 'child'>;
  /** In the outermost graph, so the steps of a child graph share one. */
  readonly node: hipGraphNode_t;
  readonly isEnabled: boolean;
  /** Absent for a copy or fill that cannot be described. */
  readonly transfer?: NodeTransfer;
}

/** What a node is made with, or changed to. */
interface Definition {
  readonly kind: NodeKind | undefined;
  readonly transfer?: NodeTransfer;
  readonly child?: hipGraph_t;
}

/** hipGraphNodeParams, which older releases lack. */
interface AnyNodeParams {
  readonly type: number;
  readonly memcpy: { readonly copyParams: hipMemcpy3DParms };
  readonly memset: hipMemsetParams;
  readonly graph: { readonly graph: hipGraph_t };
}

interface CapturedCall {
  readonly callId: bigint;
  readonly graph: hipGraph_t;
  readonly earlier: ReadonlySet<hipGraphNode_t>;
  readonly transfers: (NodeTransfer | undefined)[];
}

const NODE_FUNCTION = /^hip(Drv)?Graph(Add|Exec|)(\w*?)Node(SetParams|SetEnabled|)(1D|ToSymbol|FromSymbol|)$/;

function pointee<T>(pointer: unknown): T {
  return (pointer as { readonly value: T }).value;
}

/** `values` are the arguments after those that say which node it is. */
function definitionOf(isDriver: boolean, word: string, form: string, values: unknown[]): Definition {
  const [first] = values;
  if (word === '') {
    const params = pointee<AnyNodeParams>(first);
    const kind = kindOfType(params.type);
    if (kind === 'copy') return { kind, transfer: describeCopy(params.memcpy.copyParams) };
    if (kind === 'fill') return { kind, transfer: describeFill(params.memset) };
    return { kind, child: kind === 'child' ? params.graph.graph : undefined };
  }
  const kind = kindNamed(word);
  if (kind === 'child') return { kind, child: first as hipGraph_t };
  if (kind === 'fill') return { kind, transfer: describeFill(pointee(first)) };
  if (kind !== 'copy') return { kind };
  if (form) return { kind, transfer: describeRowCopy(form, values as bigint[]) };
  return {
    kind,
    transfer: isDriver ? describeDriverCopy(pointee<HIP_MEMCPY3D>(first)) : describeCopy(pointee(first)),
  };
}

/** The graphs of one process. */
class Graphs {
  readonly executables = new Map<unknown, readonly Step[]>();
  /** By thread. */
  readonly capturedCalls = new Map<number, CapturedCall>();
  readonly transfers = new Map<hipGraphNode_t, NodeTransfer | undefined>();

  stepsOf(graph: hipGraph_t, outermost?: hipGraphNode_t): Step[] {
    return orderedNodes(graph).flatMap((node) => {
      const kind = kindOf(node);
      const child = kind === 'child' ? childOf(node) : undefined;
      return this.stepsFor(outermost ?? node, { kind, child, transfer: this.transfers.get(node) });
    });
  }

  /** An update keeps the shape of the graph, its nodes' handles and whether they are enabled. */
  update(executable: unknown, fresh: Step[], onlyNode?: hipGraphNode_t): void {
    let next = 0;
    this.change(executable, onlyNode, (step) => ({ ...step, transfer: fresh[next++]?.transfer }));
  }

  inherit(original: hipGraph_t, clone: hipGraph_t): void {
    if (original === clone) return;
    // A handle may have been another node's.
    for (const node of nodesOf(clone)) this.transfers.delete(node);
    for (const node of nodesOf(original)) {
      const twin = { value: 0n as hipGraphNode_t };
      if (Number(hip.hipGraphNodeFindInClone(twin, node, clone)) !== 0) continue;
      if (kindOf(node) === 'child') this.inherit(childOf(node), childOf(twin.value));
      else this.transfers.set(twin.value, this.transfers.get(node));
    }
  }

  /** Arguments go by position, as they are named differently from release to release. */
  followNodeFunction(name: string, values: unknown[]): void {
    const [, driver, scope, word = '', action, form = ''] = NODE_FUNCTION.exec(name) ?? [];
    const definitionFrom = (position: number): Definition =>
      definitionOf(Boolean(driver), word, form, values.slice(position));
    const [first, node] = values as [unknown, hipGraphNode_t];
    if (scope === 'Add') this.define(pointee(first), definitionFrom(4));
    else if (action === 'SetEnabled')
      this.change(first, node, (step) => ({ ...step, isEnabled: values[2] !== 0 }));
    else if (action && scope === 'Exec') this.update(first, this.stepsFor(node, definitionFrom(2)), node);
    else if (action) this.define(first as hipGraphNode_t, definitionFrom(1));
  }

  /** HIP does not say which node a captured call has made, so it is found as the one that is new. */
  finishCaptured({ graph, earlier, transfers }: CapturedCall): void {
    const added = nodesOf(graph).filter((node) => !earlier.has(node));
    const isSure = added.length === 1 && transfers.length === 1;
    for (const node of added) this.transfers.set(node, isSure ? transfers[0] : undefined);
  }

  private stepsFor(node: hipGraphNode_t, { kind, transfer, child }: Definition): Step[] {
    if (kind === 'child') return this.stepsOf(child as hipGraph_t, node);
    return kind ? [{ kind, node, isEnabled: true, transfer }] : [];
  }

  private define(node: hipGraphNode_t, { transfer, child }: Definition): void {
    if (child) this.inherit(child, childOf(node));
    else this.transfers.set(node, transfer);
  }

  private change(
    executable: unknown,
    onlyNode: hipGraphNode_t | undefined,
    edit: (step: Step) => Step,
  ): void {
    const steps = this.executables.get(executable) ?? [];
    this.executables.set(
      executable,
      steps.map((step) => ((onlyNode ?? step.node) === step.node ? edit(step) : step)),
    );
  }
}

export class GraphTracker {
  private readonly processes = new Map<number, Graphs>();

  constructor(session: Session) {
    const afterSuccess = (
      functions: Parameters<typeof onExit>[0],
      follow: (graphs: Graphs, values: unknown[], name: string) => void,
    ): void => {
      onExit(functions, (args, call) =>
        session.attempt(() => {
          if (call.result === 0) follow(this.of(call.pid), Object.values(args), call.name);
        }),
      );
    };
    afterSuccess('hip*Graph*Node*', (graphs, values, name) => graphs.followNodeFunction(name, values));
    afterSuccess('hipGraphClone', (graphs, [clone, original]) =>
      graphs.inherit(original as hipGraph_t, pointee(clone)),
    );
    afterSuccess('hipGraphInstantiate*', (graphs, [executable, graph]) =>
      graphs.executables.set(pointee(executable), graphs.stepsOf(graph as hipGraph_t)),
    );
    afterSuccess('hipGraphExecUpdate', (graphs, [executable, graph]) =>
      graphs.update(executable, graphs.stepsOf(graph as hipGraph_t)),
    );
    // Before the call, since afterwards another thread may be given the same handle.
    onEnter(
      'hipGraphExecDestroy',
      (args, { pid }) => void this.of(pid).executables.delete(Object.values(args)[0]),
    );
    onExit(['hip*Memcpy*Async', 'hipMemset*Async', 'hipMemcpyWithStream'], (_, { id, pid, thread }) =>
      session.attempt(() => {
        const graphs = this.of(pid);
        const captured = graphs.capturedCalls.get(thread);
        graphs.capturedCalls.delete(thread);
        if (captured?.callId === id) graphs.finishCaptured(captured);
      }),
    );
  }

  /** What a launch of it does now, each step after all that it depends on. */
  stepsOf(pid: number, executable: bigint): Step[] {
    return (this.of(pid).executables.get(executable) ?? []).filter(({ isEnabled }) => isEnabled);
  }

  noteCaptured(transfer: Copy | Fill): void {
    const { callId, pid, thread, stream } = transfer;
    const { capturedCalls } = this.of(pid);
    const graph = graphCapturedBy(stream);
    if (graph && capturedCalls.get(thread)?.callId !== callId)
      capturedCalls.set(thread, { callId, graph, earlier: new Set(nodesOf(graph)), transfers: [] });
    capturedCalls.get(thread)?.transfers.push(describeCaptured(transfer));
  }

  private of(pid: number): Graphs {
    const graphs = this.processes.get(pid) ?? new Graphs();
    this.processes.set(pid, graphs);
    return graphs;
  }
}
