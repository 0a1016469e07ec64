#include "attach/table_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <climits>
#include <cstdio>
#include <cstdlib>

#include "attach/attach.h"

namespace hipx::attach {

// First asked for while hipx is loaded, so before the program can change its folder.
const char* ownFolder() {
  static char folder[PATH_MAX];
  if (*folder == 0 && realpath(ownPath(), folder) != nullptr) *strrchr(folder, '/') = 0;
  return folder;
}

void readBesideLibrary(const char* path, char* text, size_t capacity) {
  char whole[2 * PATH_MAX];
  snprintf(whole, sizeof whole, "%s/%s", ownFolder(), path);
  const int file = open(whole, O_RDONLY | O_CLOEXEC);
  const ssize_t size = file >= 0 ? read(file, text, capacity - 1) : 0;
  text[size > 0 ? size : 0] = 0;
  if (file >= 0) close(file);
}

}  // namespace hipx::attach
