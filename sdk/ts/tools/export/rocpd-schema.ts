// Version 3 of rocpd, rocprofv3's SQLite format. Each process has a set of tables, whose names end in its own suffix.
// A view with the plain name joins the sets, and rows of one set are told from another's by their `guid`.

/**
 * A column is `name`, `name:TYPE` (INTEGER by default) or `name>table`, which refers to a row there. `!` makes it
 * NOT NULL. All tables but the first also have `guid`, and each has `id`.
 */
const OWNER = 'nid>info_node! pid>info_process!';
const TIMES = 'start:BIGINT! end:BIGINT!';
const TABLES = {
  metadata: 'tag:TEXT! value:TEXT!',
  string: 'string:TEXT!',
  info_node: `hash:BIGINT! machine_id:TEXT! system_name:TEXT hostname:TEXT release:TEXT version:TEXT hardware_name:TEXT
    domain_name:TEXT`,
  info_process: `nid>info_node! ppid pid! init:BIGINT fini:BIGINT start:BIGINT end:BIGINT command:TEXT environment:JSONB!
    extdata:JSONB!`,
  info_thread: 'nid>info_node! ppid pid>info_process! tid! name:TEXT start:BIGINT end:BIGINT extdata:JSONB!',
  info_agent: `${OWNER} type:TEXT absolute_index logical_index type_index uuid name:TEXT model_name:TEXT vendor_name:TEXT
    product_name:TEXT user_name:TEXT extdata:JSONB!`,
  info_queue: `${OWNER} name:TEXT extdata:JSONB!`,
  info_stream: `${OWNER} name:TEXT extdata:JSONB!`,
  info_pmc: `${OWNER} agent_id>info_agent target_arch:TEXT event_code:INT instance_id name:TEXT! symbol:TEXT!
    description:TEXT long_description:TEXT component:TEXT units:TEXT value_type:TEXT block:TEXT expression:TEXT is_constant
    is_derived extdata:JSONB!`,
  info_code_object: `${OWNER} agent_id>info_agent uri:TEXT load_base:BIGINT load_size:BIGINT load_delta:BIGINT
    storage_type:TEXT extdata:JSONB!`,
  info_kernel_symbol: `${OWNER} code_object_id>info_code_object! kernel_name:TEXT display_name:TEXT kernel_object
    kernarg_segment_size kernarg_segment_alignment group_segment_size private_segment_size sgpr_count arch_vgpr_count
    accum_vgpr_count extdata:JSONB!`,
  track: 'nid>info_node! pid>info_process tid>info_thread name_id>string extdata:JSONB!',
  event:
    'category_id>string stack_id parent_stack_id correlation_id call_stack:JSONB! line_info:JSONB! extdata:JSONB!',
  arg: 'event_id>event! position! type:TEXT! name:TEXT! value:TEXT extdata:JSONB!',
  pmc_event: 'event_id>event pmc_id>info_pmc! value:REAL extdata:JSONB',
  region: `${OWNER} tid>info_thread! ${TIMES} name_id>string! event_id>event extdata:JSONB!`,
  sample: 'track_id>track! timestamp:BIGINT! event_id>event extdata:JSONB!',
  kernel_dispatch: `${OWNER} tid>info_thread agent_id>info_agent! kernel_id>info_kernel_symbol! dispatch_id!
    queue_id>info_queue! stream_id>info_stream! ${TIMES} private_segment_size group_segment_size workgroup_size_x!
    workgroup_size_y! workgroup_size_z! grid_size_x! grid_size_y! grid_size_z! region_name_id>string event_id>event
    extdata:JSONB!`,
  memory_copy: `${OWNER} tid>info_thread ${TIMES} name_id>string! dst_agent_id>info_agent dst_address
    src_agent_id>info_agent src_address size! queue_id>info_queue stream_id>info_stream region_name_id>string event_id>event
    extdata:JSONB!`,
  memory_allocate: `${OWNER} tid>info_thread agent_id>info_agent type:TEXT level:TEXT ${TIMES} address size!
    queue_id>info_queue stream_id>info_stream event_id>event extdata:JSONB!`,
} as const;
export type Table = keyof typeof TABLES;

export function tablesSql(suffix: string, guid: string): string {
  const columnSql = (column: string): string => {
    const [, name, type = 'INTEGER', target, required] =
      /^(\w+)(?::(\w+))?(?:>(\w+))?(!)?$/.exec(column) ?? [];
    const more = [type === 'JSONB' && "DEFAULT '{}'", required && 'NOT NULL'];
    return [`"${name}"`, type, ...more, target && `REFERENCES rocpd_${target}${suffix} (id)`]
      .filter(Boolean)
      .join(' ');
  };
  const tables = Object.entries(TABLES).map(([table, columns]) => {
    const all = [
      'id INTEGER NOT NULL PRIMARY KEY',
      ...(table === 'metadata' ? [] : [`guid TEXT DEFAULT '${guid}' NOT NULL`]),
      ...columns.split(/\s+/).map(columnSql),
    ];
    return `CREATE TABLE rocpd_${table}${suffix} (\n  ${all.join(',\n  ')}\n);`;
  });
  return tables.join('\n');
}

/** SQLite joins at most 500 queries in one. */
function union(queries: readonly string[]): string {
  if (queries.length <= 400) return queries.join(' UNION ALL ');
  const parts = Array.from({ length: Math.ceil(queries.length / 400) }, (_, index) =>
    queries.slice(400 * index, 400 * (index + 1)),
  );
  return union(parts.map((part) => `SELECT * FROM (${union(part)})`));
}

/** `m` is each view's main table. This joins the row of `table` that `key` names. */
const join = (table: Table, alias: string, key: string): string =>
  `LEFT JOIN rocpd_${table} ${alias} ON ${alias}.id = ${key} AND ${alias}.guid = m.guid`;
const each = (alias: string, names: string): string => names.replace(/\w+/g, `${alias}."$&",`).slice(0, -1);
const agent = (alias: string, prefix = ''): string =>
  `${alias}.absolute_index ${prefix}agent_abs_index, ${alias}.logical_index ${prefix}agent_log_index,
   ${alias}.type_index ${prefix}agent_type_index, ${alias}.type ${prefix}agent_type`;
const axes = (column: string, name: string): string =>
  ['x', 'y', 'z'].map((axis) => `${column}_${axis} ${name}_${axis}`).join(', ');

const PROCESS = join('info_process', 'p', 'm.pid');
const EVENT = `${join('event', 'e', 'm.event_id')} ${join('string', 'c', 'e.category_id')}`;
const THREAD = `${EVENT} ${PROCESS} ${join('info_thread', 't', 'm.tid')}`;
const QUEUES = `${join('info_queue', 'q', 'm.queue_id')} ${join('info_stream', 'st', 'm.stream_id')}`;
const NODE =
  'n.id nid, n.machine_id, n.system_name, n.hostname, n.release system_release, n.version system_version';
const SPAN = 'm.start, m."end", m."end" - m.start duration';
const CAUSE = 'e.stack_id, e.parent_stack_id, e.correlation_id corr_id';
const DETAILS = `m.event_id, ${CAUSE}, e.extdata, e.call_stack, e.line_info`;
const REGISTERS = 's.arch_vgpr_count vgpr_count, s.accum_vgpr_count, s.sgpr_count';
const COUNTED = `rocpd_pmc_event m ${EVENT} ${join('info_pmc', 'i', 'm.pmc_id')}
  JOIN rocpd_kernel_dispatch k ON k.event_id = m.event_id AND k.guid = m.guid
  ${join('info_kernel_symbol', 's', 'k.kernel_id')} ${join('info_process', 'p', 'k.pid')}`;
/** In microseconds. */
const totals = (rows: string): string =>
  `SELECT name, count(*) total_calls, sum(duration) / 1e3 total_duration, sum(duration) / count(*) / 1e3 average,
   100.0 * sum(duration) / sum(sum(duration)) OVER () percentage FROM (${rows}) GROUP BY name ORDER BY 3 DESC`;

/** Those that people query, with rocprofv3's names and columns. AMD's own tools make their views anew. */
const VIEWS = {
  processes: `SELECT ${NODE}, ${each('m', 'guid ppid pid init start end fini command')}
    FROM rocpd_info_process m ${join('info_node', 'n', 'm.nid')}`,
  threads: `SELECT ${NODE}, m.guid, p.ppid, p.pid, ${each('m', 'tid start end name')}
    FROM rocpd_info_thread m ${PROCESS} ${join('info_node', 'n', 'm.nid')}`,
  regions: `SELECT m.id, m.guid, c.string category, s.string name, m.nid, p.pid, t.tid, ${SPAN}, ${DETAILS}
    FROM rocpd_region m ${THREAD} ${join('string', 's', 'm.name_id')}`,
  region_args: `SELECT m.id, m.guid, m.nid, p.pid, a.type, a.name, a.value
    FROM rocpd_arg a JOIN rocpd_region m ON m.event_id = a.event_id AND m.guid = a.guid ${PROCESS}`,
  samples: `SELECT m.id, m.guid, c.string category, s.string name, k.nid, p.pid, t.tid, m.timestamp, ${DETAILS}
    FROM rocpd_sample m ${EVENT} ${join('track', 'k', 'm.track_id')} ${join('string', 's', 'k.name_id')}
    ${join('info_process', 'p', 'k.pid')} ${join('info_thread', 't', 'k.tid')}`,
  sample_regions: `SELECT id, guid, category, name, nid, pid, tid, timestamp start, timestamp "end", 0 duration, event_id,
    stack_id, parent_stack_id, corr_id, extdata, call_stack, line_info FROM samples`,
  regions_and_samples: 'SELECT * FROM regions UNION ALL SELECT * FROM sample_regions',
  kernels: `SELECT m.id, m.guid, t.tid, c.string category, r.string region, s.display_name name, m.nid, p.pid, ${agent('a')},
    s.code_object_id, ${each('m', 'kernel_id dispatch_id stream_id queue_id')}, q.name queue, st.name stream, ${SPAN},
    ${axes('m.grid_size', 'grid')}, ${axes('m.workgroup_size', 'workgroup')}, m.group_segment_size lds_size,
    m.private_segment_size scratch_size, ${REGISTERS}, s.group_segment_size static_lds_size,
    s.private_segment_size static_scratch_size, ${CAUSE}
    FROM rocpd_kernel_dispatch m ${THREAD} ${QUEUES} ${join('info_agent', 'a', 'm.agent_id')}
    ${join('string', 'r', 'm.region_name_id')} ${join('info_kernel_symbol', 's', 'm.kernel_id')}`,
  memory_copies: `SELECT m.id, m.guid, c.string category, m.nid, p.pid, t.tid, ${SPAN}, s.string name, r.string region_name,
    m.stream_id, m.queue_id, st.name stream_name, q.name queue_name, m.size, d.name dst_device, ${agent('d', 'dst_')},
    m.dst_address, a.name src_device, ${agent('a', 'src_')}, m.src_address, ${CAUSE}
    FROM rocpd_memory_copy m ${THREAD} ${QUEUES} ${join('string', 's', 'm.name_id')} ${join('string', 'r', 'm.region_name_id')}
    ${join('info_agent', 'd', 'm.dst_agent_id')} ${join('info_agent', 'a', 'm.src_agent_id')}`,
  memory_allocations: `SELECT m.id, m.guid, c.string category, m.nid, p.pid, t.tid, ${SPAN}, m.type, m.level,
    a.name agent_name, ${agent('a')}, m.address, m.size, m.queue_id, q.name queue_name, m.stream_id, st.name stream_name, ${CAUSE}
    FROM rocpd_memory_allocate m ${THREAD} ${QUEUES} ${join('info_agent', 'a', 'm.agent_id')}`,
  pmc_events: `SELECT m.id, m.guid, m.pmc_id, m.event_id, c.string category, s.display_name name, k.nid, p.pid, k.dispatch_id,
    k.start, k."end", k."end" - k.start duration, i.name counter_name, m.value counter_value FROM ${COUNTED}`,
  counters_collection: `SELECT m.id, m.guid, k.dispatch_id, k.kernel_id, m.event_id, e.correlation_id, e.stack_id,
    e.parent_stack_id, p.pid, t.tid, k.agent_id, ${agent('a')}, k.queue_id, ${axes('k.grid_size', 'grid_size')},
    k.grid_size_x * k.grid_size_y * k.grid_size_z grid_size, s.display_name kernel_name, r.string kernel_region,
    ${axes('k.workgroup_size', 'workgroup_size')}, k.workgroup_size_x * k.workgroup_size_y * k.workgroup_size_z workgroup_size,
    k.group_segment_size lds_block_size, k.private_segment_size scratch_size, ${REGISTERS}, i.name counter_name,
    i.symbol counter_symbol, ${each('i', 'component description block expression value_type')}, i.id counter_id, m.value,
    k.start, k."end", i.is_constant, i.is_derived, k."end" - k.start duration, c.string category, k.nid, e.extdata,
    s.code_object_id FROM ${COUNTED} ${join('info_thread', 't', 'k.tid')} ${join('info_agent', 'a', 'k.agent_id')}
    ${join('string', 'r', 'k.region_name_id')}`,
  kernel_symbols: `SELECT m.id, m.guid, m.nid, p.pid, m.id kernel_id,
    ${each('m', 'code_object_id kernel_name display_name kernel_object kernarg_segment_size kernarg_segment_alignment')},
    ${each('m', 'group_segment_size private_segment_size sgpr_count arch_vgpr_count accum_vgpr_count')},
    m.display_name formatted_kernel_name, json_extract(m.extdata, '$.demangled_kernel_name') demangled_kernel_name
    FROM rocpd_info_kernel_symbol m ${PROCESS}`,
  pmc_info: `SELECT m.id, m.guid, m.nid, p.pid, a.absolute_index agent_abs_index,
    ${each('m', 'is_constant is_derived name description block expression')}
    FROM rocpd_info_pmc m ${PROCESS} ${join('info_agent', 'a', 'm.agent_id')}`,
  events_args: `SELECT m.event_id, c.string category, ${each('e', 'stack_id parent_stack_id correlation_id')},
    m.position arg_position, m.type arg_type, m.name arg_name, m.value arg_value, e.call_stack, e.line_info, m.extdata
    FROM rocpd_arg m ${EVENT}`,
  busy: `WITH m AS (SELECT guid, agent_id, start, "end" FROM rocpd_kernel_dispatch
      UNION ALL SELECT guid, dst_agent_id, start, "end" FROM rocpd_memory_copy),
    w AS (SELECT max("end") - min(start) WallTime FROM m)
    SELECT m.agent_id, a.type, sum(m."end" - m.start) GpuTime, WallTime, 1.0 * sum(m."end" - m.start) / WallTime Busy
    FROM w, m ${join('info_agent', 'a', 'm.agent_id')} GROUP BY m.guid, m.agent_id`,
  top_kernels: totals('SELECT name, duration FROM kernels'),
  top: totals(
    union(['kernels', 'memory_copies', 'regions'].map((view) => `SELECT name, duration FROM ${view}`)),
  ),
};

export function viewsSql(suffixes: readonly string[]): string {
  const joined = Object.keys(TABLES).map(
    (table) =>
      [`rocpd_${table}`, union(suffixes.map((suffix) => `SELECT * FROM rocpd_${table}${suffix}`))] as const,
  );
  return [...joined, ...Object.entries(VIEWS)]
    .map(([name, query]) => `CREATE VIEW ${name} AS ${query};`)
    .join('\n');
}
