// RDNA3 renamed many instructions without changing what they do.
#include "shader/rdna/rdna.h"

namespace vgpu::rdna {
namespace {

using std::string_view;
using Renaming = std::pair<string_view, string_view>;

// Any part of a name.
constexpr string_view kRemoved[] = {
    "v_accvgpr",      "v_pk_mov_b32",   "v_pk_add_f32",     "v_pk_mul_f32",  "v_pk_fma_f32", "v_fmac_f64",
    "_legacy_f16",    "_legacy_u16",    "_legacy_i16",      "v_subrev_u16",  "v_dot2_u32",   "v_dot2_i32",
    "v_dot4_i32",     "v_dot8_i32",     "c_i32_i",          "_f_u16",        "_f_i16",       "_t_u16",
    "_t_i16",         "s_ff0",          "s_store_dword",    "s_atomic",      "s_memtime",    "s_memrealtime",
    "s_set_gpr_idx",  "s_dcache_wb",    "s_dcache_inv_vol", "buffer_wb",     "buffer_inv",   "ds_add_f64",
    "ds_add_rtn_f64", "atomic_add_f64", "atomic_min_f64",   "atomic_max_f64"};

// The first that fits is taken.
constexpr Renaming kBeginnings[] = {{"ds_read2st64", "ds_load_2addr_stride64"},
                                    {"ds_read2", "ds_load_2addr"},
                                    {"ds_read", "ds_load"},
                                    {"ds_write2st64", "ds_store_2addr_stride64"},
                                    {"ds_write2", "ds_store_2addr"},
                                    {"ds_write", "ds_store"},
                                    {"ds_wrxchg", "ds_storexchg"},
                                    {"ds_cmpst", "ds_cmpstore"},
                                    {"s_andn1", "s_and_not0"},
                                    {"s_andn2", "s_and_not1"},
                                    {"s_orn1", "s_or_not0"},
                                    {"s_orn2", "s_or_not1"},
                                    {"s_ff1", "s_ctz"},
                                    {"s_flbit_i32_b", "s_clz_i32_u"},
                                    {"s_flbit", "s_cls"},
                                    {"v_add_u", "v_add_nc_u"},
                                    {"v_add_i", "v_add_nc_i"},
                                    {"v_sub_u", "v_sub_nc_u"},
                                    {"v_sub_i", "v_sub_nc_i"},
                                    {"v_subrev_u", "v_subrev_nc_u"},
                                    {"v_addc_co", "v_add_co_ci"},
                                    {"v_subb_co", "v_sub_co_ci"},
                                    {"v_subbrev_co", "v_subrev_co_ci"},
                                    {"v_ffbl", "v_ctz_i32"},
                                    {"v_ffbh_u32", "v_clz_i32_u32"},
                                    {"v_ffbh_i32", "v_cls_i32"},
                                    {"v_cvt_flr", "v_cvt_floor"},
                                    {"v_cvt_rpi", "v_cvt_nearest"},
                                    {"v_cvt_pkrtz", "v_cvt_pk_rtz"},
                                    {"v_mul_legacy", "v_mul_dx9_zero"},
                                    {"v_dot2c", "v_dot2acc"},
                                    {"v_cmp_tru", "v_cmp_t"},
                                    {"v_cmpx_tru", "v_cmpx_t"}};

// What follows "_load_" or "_store_".
constexpr Renaming kSizes[] = {{"dword", "b32"},    {"dwordx2", "b64"},  {"dwordx3", "b96"},
                               {"dwordx4", "b128"}, {"dwordx8", "b256"}, {"dwordx16", "b512"},
                               {"byte", "b8"},      {"ubyte", "u8"},     {"sbyte", "i8"},
                               {"short", "b16"},    {"ushort", "u16"},   {"sshort", "i16"}};

// What follows "_atomic_". The width is appended.
constexpr Renaming kUpdates[] = {
    {"swap", "swap_b"}, {"cmpswap", "cmpswap_b"}, {"add", "add_u"},  {"sub", "sub_u"}, {"smin", "min_i"},
    {"umin", "min_u"},  {"smax", "max_i"},        {"umax", "max_u"}, {"and", "and_b"}, {"or", "or_b"},
    {"xor", "xor_b"},   {"inc", "inc_u"},         {"dec", "dec_u"}};

// A name such as global_load_ubyte_d16_hi, taken apart around the word that follows its verb.
struct Parts {
  std::string head;
  string_view word;
  std::string tail;  // without the underscore
};

std::optional<Parts> partsAfter(string_view name, string_view verb) {
  const size_t at = name.find(verb);
  if (at == string_view::npos) return std::nullopt;
  const string_view rest = name.substr(at + verb.size());
  const size_t end = rest.find('_');
  return Parts{std::string(name.substr(0, at + verb.size())), rest.substr(0, end),
               std::string(end == string_view::npos ? "" : rest.substr(end + 1))};
}

std::string newName(string_view name) {
  for (string_view part : kRemoved) {
    if (name.find(part) != string_view::npos) return "";
  }
  for (const auto& [old, beginning] : kBeginnings) {
    if (name.substr(0, old.size()) == old) return std::string(beginning).append(name.substr(old.size()));
  }
  for (string_view verb : {"_load_", "_store_"}) {
    const auto parts = partsAfter(name, verb);
    for (const auto& [old, size] : kSizes) {
      if (parts && parts->word == old)
        return (parts->head + parts->tail + (parts->tail.empty() ? "" : "_")).append(size);
    }
  }
  const auto parts = partsAfter(name, "_atomic_");
  for (const auto& [old, update] : kUpdates) {
    if (parts && parts->word == old && parts->tail != "f32") {
      return std::string(parts->head).append(update).append(parts->tail == "x2" ? "64" : "32");
    }
  }
  return std::string(name);
}

}  // namespace

void renameShared(Table& table) { table.rename(newName); }

}  // namespace vgpu::rdna
