// The screen and the guards of each access.
import { TABLE } from '../memory/range-table.js';

const RANGES = `
  // As in memory/range-table.ts.
  struct Range {
    uint64_t start, end;
    uint64_t written;  // where the bit of address 0 would be, or 0 if all counts as written
    uint64_t next;
  };
  // A declared buffer has this in its start, so that the screen does not let it pass.
  constexpr uint64_t kDeclared = uint64_t{1} << 63;

  HIPX_INLINE uint32_t headOf(uint64_t address, bool isFine) {
    return isFine ? ${TABLE.fine.first} + (uint32_t(address) >> ${TABLE.fine.shift} & ${TABLE.fine.heads - 1})
                  : ${TABLE.coarse.first} + (uint32_t(address >> ${TABLE.coarse.shift}) & ${TABLE.coarse.heads - 1});
  }

  HIPX_INLINE bool holds(const Range& range, uint64_t start, hipx::Access access) {
    return (start <= access.address) & (access.address + (access.bytes - 1) < range.end);
  }

  // Whether the first entry of the address's chain lets every lane pass.
  HIPX_INLINE bool areAllInHead(const Range* table, hipx::Access access, bool isFine) {
    const Range& range = table[headOf(access.address, isFine)];
    return hipx::ballot(!(holds(range, range.start, access) & (!kFindsUnwritten || range.written == 0))) == 0;
  }

  // An address that is made from a pointer into one declared buffer must not end up in another.
  HIPX_INLINE bool comesFrom(uint64_t origins, uint64_t start, uint64_t end) {
    uint32_t verdict = 0;  // a bit for "one of them is a pointer", and one for "it leads here"
    for (; origins != 0; origins &= origins - 1) {
      const uint64_t word = at<uint64_t>(uint64_t(hipx::dispatch().arguments))[__builtin_ctzll(origins)];
      verdict |= ((word ^ start) >> 40 == 0 ? 1 : 0) | (word - start < end - start ? 2 : 0);
    }
    return verdict != 1;
  }

  // 0 if there is none. All lanes go round together, since loops that they leave one by one take many registers.
  HIPX_INLINE uint32_t entryOf(const Range* table, hipx::Access access, Site* site) {
    uint32_t found = 0, nextChain = headOf(access.address, true);
    for (uint32_t index = headOf(access.address, false); hipx::ballot(index != 0) != 0;) {
      const Range range = table[index];
      const uint64_t start = range.start & ~kDeclared;
      uint32_t hit = holds(range, start, access) ? index : 0;
      if (hipx::ballot(hit != 0 && start != range.start) != 0)
        hit = (comesFrom(hipx::first(site->origins), start, range.end) | (start == range.start)) ? hit : 0;
      found |= hit;
      index = found != 0 ? 0 : range.next != 0 ? range.next : nextChain;
      nextChain = range.next != 0 ? nextChain : 0;
    }
    return found;
  }

  // Whether a read meets four bytes, or all of a smaller one, of which none was written. A struct's padding is seldom so.
  HIPX_INLINE bool meetsUnwritten(uint64_t written, hipx::Access access, Site* site) {
    const uint32_t bytes = min(access.bytes, 32), shift = access.address & 31;
    const uint64_t wanted = ((uint64_t{1} << bytes) - 1) << shift;
    uint32_t* words = at<uint32_t>(written + (access.address >> 5) * 4);
    uint64_t bits = load(words);
    if (wanted >> 32 != 0) bits |= uint64_t{load(words + 1)} << 32;
    if ((bits & wanted) == wanted) return false;
    if (access.kind != hipx::Kind::Load) {
      atomicOr(words, uint32_t(wanted));
      if (wanted >> 32 != 0) atomicOr(words + 1, uint32_t(wanted >> 32));
    }
    if (access.kind == hipx::Kind::Store || site->role == role::exchange) return false;
    const uint32_t own = (bits & wanted) >> shift, ofWords = own | own >> 1 | own >> 2 | own >> 3;
    return (~ofWords & 0x11111111 & wanted >> shift) != 0;
  }

  // rocBLAS's assembly reads LDS from here on to get zeros, and writes here to leave lanes out.
  constexpr uint32_t kNowhere = 0xf00000;

  HIPX_INLINE bool exceeds(hipx::Access access, uint32_t limit) {
    return max(uint32_t(access.address), uint32_t(access.address) + access.bytes) > limit;
  }

  HIPX_INLINE uint32_t problemInMemory(const Range* table, hipx::Access access, Site* site) {
    if (site->leastBytes != 0) access.bytes = site->leastBytes;
    const Range& range = table[entryOf(table, access, site)];
    if (&range != table)
      return kFindsUnwritten && range.written != 0 && meetsUnwritten(range.written, access, site) ? problem::unwritten : 0;
    // The runtime keeps a launch's packet and arguments where it likes.
    const hipx::Dispatch& packet = hipx::dispatch();
    const bool isOfLaunch = access.address - uint64_t(&packet) < 64 || access.address - uint64_t(packet.arguments) < 8192;
    const bool isTableFull = table[0].end != 0;
    return isOfLaunch || isTableFull ? 0 : problem::outside;
  }`;

/** Most accesses get no further. It needs few registers, which matters where a kernel has to lend them. */
export const SCREEN_ACCESS = `${RANGES}
  HIPX_PROBE bool screenAccess(hipx::Access access, const Range* table) {
    if (access.isFlat && hipx::ballot(access.space != hipx::Space::Global) != 0) return false;
    if (access.isFlat || access.space == hipx::Space::Global)
      return areAllInHead(table, access, false) || areAllInHead(table, access, true);
    return access.space == hipx::Space::Lds && !exceeds(access, hipx::dispatch().ldsBytes);
  }`;

export const CHECK_ACCESS = `${RANGES}
  HIPX_PROBE bool checkAccess(hipx::Access access, const Range* table, Site* site, hipx::Channel out) {
    if (kFindsRaces) noteWork(access.kind != hipx::Kind::Load || access.space == hipx::Space::Lds);
    uint32_t what = 0, otherSite = 0;
    if (access.space == hipx::Space::Global) {
      what = problemInMemory(table, access, site);
    } else if (access.space == hipx::Space::Lds) {
      if (exceeds(access, hipx::dispatch().ldsBytes)) what = access.address >> 16 == kNowhere >> 16 ? 0 : problem::outsideLds;
      else if (kFindsUnwritten || kFindsRaces) what = problemInLds(access, site, otherSite);
    } else {
      const uint32_t limit = site->scratchBytes != 0 ? site->scratchBytes : hipx::dispatch().scratchBytes;
      if (exceeds(access, limit)) what = problem::outsideScratch;
    }
    if (hipx::ballot(what != 0) == 0) return true;
    if (what != 0) report(blamed(site), out, what, access, otherSite);
    // The GPU has such a read give zeros, or what lies in the block's own last piece of LDS. Code may count on that.
    const bool isHarmless = what == problem::outsideLds && access.kind == hipx::Kind::Load && !access.isFlat;
    return what == 0 || what >= problem::unwritten || isHarmless;
  }`;

export const CHECK_ALIGNMENT = `
  HIPX_PROBE bool checkAlignment(hipx::Access access, Site* site, hipx::Channel out) {
    if ((access.address & (access.bytes - 1)) == 0) return true;
    report(blamed(site), out, problem::misaligned, access, uint32_t(access.space));
    return false;
  }`;
