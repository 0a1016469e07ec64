// The CPUs and GPUs of a traced process, as rocprofv3 describes them.
import type { TracedProcess } from '../../core.js';

/** The columns of agent_info.csv. In lower case, most are the kernel driver's names. */
export const AGENT_COLUMNS =
  `Node_Id Logical_Node_Id Agent_Type Cpu_Cores_Count Simd_Count Cpu_Core_Id_Base Simd_Id_Base
  Max_Waves_Per_Simd Lds_Size_In_Kb Gds_Size_In_Kb Num_Gws Wave_Front_Size Num_Xcc Cu_Count Array_Count Num_Shader_Banks
  Simd_Arrays_Per_Engine Cu_Per_Simd_Array Simd_Per_Cu Max_Slots_Scratch_Cu Gfx_Target_Version Vendor_Id Device_Id
  Location_Id Domain Drm_Render_Minor Num_Sdma_Engines Num_Sdma_Xgmi_Engines Num_Sdma_Queues_Per_Engine Num_Cp_Queues
  Max_Engine_Clk_Ccompute Max_Engine_Clk_Fcompute Sdma_Fw_Version Fw_Version Capability Cu_Per_Engine Max_Waves_Per_Cu
  Family_Id Workgroup_Max_Size Grid_Max_Size Local_Mem_Size Hive_Id Gpu_Id Workgroup_Max_Dim_X Workgroup_Max_Dim_Y
  Workgroup_Max_Dim_Z Grid_Max_Dim_X Grid_Max_Dim_Y Grid_Max_Dim_Z Name Vendor_Name Product_Name Model_Name`.split(
    /\s+/,
  );

/** HSA fixes these for every GPU. */
const GPU_LIMITS = {
  ...{
    workgroup_max_size: 1024,
    workgroup_max_dim_x: 1024,
    workgroup_max_dim_y: 1024,
    workgroup_max_dim_z: 1024,
  },
  ...{
    grid_max_size: 2 ** 32 - 1,
    grid_max_dim_x: 2 ** 31 - 1,
    grid_max_dim_y: 65535,
    grid_max_dim_z: 65535,
  },
};
const FIRMWARE_VERSION_MASK = 0x3ff;

export interface Agent {
  readonly type: 'CPU' | 'GPU';
  /** In the driver's topology, where nodes that the process may not use count too. */
  readonly node: number;
  /** Its place among the agents of its type. */
  readonly typeIndex: number;
  /** For each of AGENT_COLUMNS, by its name in lower case. */
  readonly values: Readonly<Record<string, string | number | bigint>>;
}

function agentOf(stored: unknown, earlier: readonly Agent[]): Agent {
  const { node, name, properties } = { ...(stored as Record<string, unknown>) };
  const lines = typeof properties === 'string' ? properties.matchAll(/^(\w+) (\d{1,20})$/gm) : [];
  const given = new Map([...lines].map(([, key = '', digits = '']) => [key, BigInt(digits)]));
  const number = (key: string): number => Number(given.get(key) ?? 0);
  const ratio = (whole: number, part: number): number => (part > 0 ? Math.floor(whole / part) : 0);
  const type = number('cpu_cores_count') > 0 ? 'CPU' : 'GPU';
  const [units, version] = [ratio(number('simd_count'), number('simd_per_cu')), number('gfx_target_version')];
  const engines = ratio(number('array_count'), number('simd_arrays_per_engine'));
  const ofType =
    type === 'CPU'
      ? { name: 'CPU', vendor_name: 'CPU', cu_count: number('cpu_cores_count') }
      : {
          ...GPU_LIMITS,
          name: `gfx${ratio(version, 10000)}${ratio(version, 100) % 100}${(version % 100).toString(16)}`,
          vendor_name: 'AMD',
          cu_count: units,
        };
  const nodeId = Number.isInteger(node) ? (node as number) : earlier.length;
  const values = {
    ...Object.fromEntries(
      AGENT_COLUMNS.map((each) => [each.toLowerCase(), given.get(each.toLowerCase()) ?? 0]),
    ),
    ...ofType,
    node_id: nodeId,
    logical_node_id: earlier.length,
    agent_type: type,
    num_xcc: number('num_xcc') || 1,
    num_shader_banks: engines,
    cu_per_engine: ratio(units, engines),
    max_waves_per_cu: number('simd_per_cu') * number('max_waves_per_simd'),
    fw_version: number('fw_version') & FIRMWARE_VERSION_MASK,
    sdma_fw_version: number('sdma_fw_version') & FIRMWARE_VERSION_MASK,
    product_name: '',
    model_name: typeof name === 'string' ? name.trim() : '',
  };
  return { type, node: nodeId, typeIndex: earlier.filter((each) => each.type === type).length, values };
}

/** By the `agentId` of events. Empty for a trace that does not describe them. */
export function agentsOf({ description }: TracedProcess): Agent[] {
  const agents: Agent[] = [];
  for (const stored of Array.isArray(description.agents) ? description.agents.slice(0, 1024) : [])
    agents.push(agentOf(stored, agents));
  return agents;
}
