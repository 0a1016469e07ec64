# Lays out the headers, hipx.pc and the CMake package beside the library. All paths in them are relative.
# Of two headers of one name, the first counts. Which that is depends on the platform, and so on the cache.
foreach(root IN LISTS header_roots)
  file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE "${root}" "${root}/*")
  foreach(header IN LISTS headers)
    set(copy "${HIPX_PREFIX}/include/${header}")
    if(copy IN_LIST header_copies)
      continue()
    endif()
    add_custom_command(OUTPUT "${copy}" DEPENDS "${root}/${header}" "${CMAKE_BINARY_DIR}/CMakeCache.txt" VERBATIM
      COMMAND "${CMAKE_COMMAND}" -E copy "${root}/${header}" "${copy}")
    list(APPEND header_copies "${copy}")
  endforeach()
endforeach()
add_custom_target(hipx_headers ALL DEPENDS ${header_copies})

string(REPLACE " " "\\ " HIPX_ESCAPED_ROCM_INCLUDE_DIR "${HIPX_ROCM_INCLUDE_DIR}")
configure_file(package/hipx.pc.in "${HIPX_PREFIX}/lib/pkgconfig/hipx.pc" @ONLY)
configure_file(package/hipx-config.cmake.in "${HIPX_PREFIX}/lib/cmake/hipx/hipx-config.cmake" @ONLY)
include(CMakePackageConfigHelpers)
write_basic_package_version_file("${HIPX_PREFIX}/lib/cmake/hipx/hipx-config-version.cmake"
  COMPATIBILITY AnyNewerVersion)

# By this link the library finds the command of its own build. It is relative, for a package that is moved.
file(MAKE_DIRECTORY "${HIPX_PREFIX}/bin")
get_filename_component(real_bin "${HIPX_PREFIX}/bin" REALPATH)
file(RELATIVE_PATH command "${real_bin}" "${PROJECT_SOURCE_DIR}/bin/hipx")
file(CREATE_LINK "${command}" "${HIPX_PREFIX}/bin/hipx" SYMBOLIC)
# The library reads this from beside itself, and only when a tool asks for counters.
configure_file("${HIPX_GENERATED_DIR}/counters.tsv" "${HIPX_PREFIX}/share/hipx/counters.tsv" COPYONLY)
