// The files under /sys in which the kernel driver describes the machine.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace vgpu {

struct SystemFile {
  enum class Kind { Text, Folder };

  Kind kind = Kind::Folder;
  std::string text;
  std::string link;                // if the file is reached through a symbolic link, what that holds
  std::vector<std::string> names;  // of a folder's entries
};

// What follows the prefix, or null. The path may be null.
const char* afterPrefix(std::string_view prefix, const char* path);

// Whether the driver answers for this path. Reads no setting, and takes no lock.
bool isSystemFile(const char* path);

// For such a path. Null if there is no such file.
const SystemFile* findSystemFile(const char* path);

}  // namespace vgpu
