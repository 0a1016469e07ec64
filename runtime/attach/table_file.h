// The small tables that the build keeps beside libhipx_sdk: a row in each line, and tabs between its fields.
#pragma once

#include <cstddef>
#include <cstring>

namespace hipx::attach {

// The folder that holds this library, with links resolved.
const char* ownFolder();

// Reads the file at `path` under that folder into `text`, and ends it with a zero. It is empty if there is
// none.
void readBesideLibrary(const char* path, char* text, size_t capacity);

// Calls `visit(fields)` for each row that has `Count` of them. They stay in `text`.
template <size_t Count, size_t Capacity, class Visit>
void forEachRow(const char* path, char (&text)[Capacity], Visit visit) {
  readBesideLibrary(path, text, Capacity);
  for (char* rest = text; strchr(rest, '\n') != nullptr;) {
    char* line = strsep(&rest, "\n");
    const char* fields[Count];
    for (const char*& field : fields) field = strsep(&line, "\t");
    if (fields[Count - 1] != nullptr) visit(fields);
  }
}

}  // namespace hipx::attach
