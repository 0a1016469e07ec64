// Lists the GPUs as rocm-smi's library finds them.
#include <rocm_smi/rocm_smi.h>

#include <cinttypes>
#include <cstdio>

int main() {
  uint32_t count = 0;
  if (rsmi_init(0) != RSMI_STATUS_SUCCESS || rsmi_num_monitor_devices(&count) != RSMI_STATUS_SUCCESS)
    return 1;
  for (uint32_t index = 0; index < count; index++) {
    uint16_t id = 0;
    uint64_t address = 0;
    uint64_t vram = 0;
    rsmi_frequencies_t clocks{};
    if (rsmi_dev_id_get(index, &id) || rsmi_dev_pci_id_get(index, &address) ||
        rsmi_dev_memory_total_get(index, RSMI_MEM_TYPE_VRAM, &vram) ||
        rsmi_dev_gpu_clk_freq_get(index, RSMI_CLK_TYPE_SYS, &clocks)) {
      return 2;
    }
    printf("%#x on bus %" PRIu64 ", %" PRIu64 " MiB, %" PRIu64 " MHz\n", id, address >> 8 & 0xff, vram >> 20,
           clocks.frequency[clocks.current] / 1'000'000);
  }
  return rsmi_shut_down();
}
