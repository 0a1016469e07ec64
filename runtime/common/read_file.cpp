#include "common/read_file.h"

#include <fcntl.h>
#include <unistd.h>

namespace hipx {

std::string readFile(const std::string& path) {
  std::string text;
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return text;
  char piece[1024];
  for (ssize_t length = 0; (length = read(file, piece, sizeof piece)) > 0;) text.append(piece, length);
  close(file);
  return text;
}

}  // namespace hipx
