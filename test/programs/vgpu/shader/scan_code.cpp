// scan_code EVERY RULES reads code objects from stdin, each after its size in 8 bytes, and has the virtual
// GPU decode one kernel in EVERY. With RULES at 1 it applies its strict checks too. It prints "kernel NAME"
// or "function NAME" for each piece of code, and under it a line that starts with a tab for each refusal.
#include <dlfcn.h>
#include <elf.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <string>
#include <vector>

namespace {

using Scan = const char* (*)(const char* code, uint64_t size, const char* descriptor);

struct Piece {
  std::string name;
  uint64_t end;  // an offset in the file, as is the key under which it is kept
  const char* descriptor = nullptr;
};

template <class T>
const T& at(const std::vector<char>& file, uint64_t offset, uint64_t index = 0) {
  return reinterpret_cast<const T*>(&file.at(offset))[index];
}

template <class Visit>
void forEachSymbol(const std::vector<char>& file, Visit visit) {
  const auto& header = at<Elf64_Ehdr>(file, 0);
  const auto section = [&](uint64_t index) { return at<Elf64_Shdr>(file, header.e_shoff, index); };
  for (uint64_t index = 0; index < header.e_shnum; index++) {
    const Elf64_Shdr table = section(index);
    if (table.sh_type != SHT_SYMTAB && table.sh_type != SHT_DYNSYM) continue;
    for (uint64_t n = 0; n < table.sh_size / sizeof(Elf64_Sym); n++) {
      const auto& symbol = at<Elf64_Sym>(file, table.sh_offset, n);
      if (symbol.st_shndx == SHN_UNDEF || symbol.st_shndx >= header.e_shnum) continue;
      visit(std::string(&at<char>(file, section(table.sh_link).sh_offset, symbol.st_name)), symbol,
            section(symbol.st_shndx));
    }
  }
}

// Assembly may not state a function's size. It then reaches to the next function, less the padding.
void trim(const std::vector<char>& file, uint64_t start, uint64_t next, Piece& piece) {
  constexpr uint32_t kCodeEnd = 0xbf9f0000;
  piece.end = std::min(piece.end, next);
  while (piece.end > start + 4 &&
         (at<uint32_t>(file, piece.end - 4) == 0 || at<uint32_t>(file, piece.end - 4) == kCodeEnd)) {
    piece.end -= 4;
  }
}

std::map<uint64_t, Piece> piecesOf(const std::vector<char>& file) {
  std::map<uint64_t, Piece> pieces;
  std::map<std::string, const char*> descriptors;
  forEachSymbol(file, [&](const std::string& name, const Elf64_Sym& symbol, const Elf64_Shdr& section) {
    const uint64_t start = symbol.st_value - section.sh_addr + section.sh_offset;
    if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC) {
      pieces[start] = {name, symbol.st_size ? start + symbol.st_size : section.sh_offset + section.sh_size};
    } else if (name.size() > 3 && name.compare(name.size() - 3, 3, ".kd") == 0) {
      descriptors[name.substr(0, name.size() - 3)] = &file.at(start);
    }
  });
  uint64_t next = file.size();
  for (auto piece = pieces.rbegin(); piece != pieces.rend(); next = (piece++)->first) {
    trim(file, piece->first, next, piece->second);
    piece->second.descriptor = descriptors[piece->second.name];
  }
  return pieces;
}

}  // namespace

int main(int argc, char** argv) {
  const auto scan = reinterpret_cast<Scan>(dlsym(RTLD_DEFAULT, "vgpu_scan_code"));
  if (argc != 3 || !scan) return 2;
  const uint64_t every = strtoul(argv[1], nullptr, 10);
  const bool rules = strcmp(argv[2], "1") == 0;
  char mostRegisters[64];  // as the descriptor of a function, which has none
  memset(mostRegisters, 0xff, sizeof mostRegisters);

  uint64_t kernels = 0;
  for (uint64_t size; fread(&size, sizeof size, 1, stdin) == 1;) {
    std::vector<char> file(size);
    if (fread(file.data(), size, 1, stdin) != 1) return 2;
    puts("object");
    for (const auto& [start, piece] : piecesOf(file)) {
      if (piece.descriptor && kernels++ % every != 0) continue;
      const char* descriptor = piece.descriptor ? piece.descriptor : mostRegisters;
      printf("%s %s\n%s", piece.descriptor ? "kernel" : "function", piece.name.c_str(),
             scan(&file[start], piece.end - start, rules ? descriptor : nullptr));
    }
  }
}
