# A third of the compile time would go to these headers. clang-tidy runs without them, and so finds
# an include that they hide.
set(common_headers <algorithm> <array> <atomic> <chrono> <cmath> <condition_variable> <deque>
    <filesystem> <fstream> <functional> <map> <memory> <mutex> <numeric> <optional> <random> <set>
    <span> <sstream> <string> <thread> <unordered_map> <variant> <vector>
    <boost/container/small_vector.hpp> <fmt/format.h>)

# Makes the target `name`, which precompiles the common headers and those that follow.
function(tegula_precompile name)
  file(GENERATE OUTPUT ${name}.cpp CONTENT "")
  add_library(${name} OBJECT ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
  target_link_libraries(${name} PRIVATE fmt::fmt Boost::headers)
  target_precompile_headers(${name} PRIVATE ${common_headers} ${ARGN})
  # ccache reads this in place of the precompiled file, whose bytes differ from build to build.
  file(GENERATE OUTPUT CMakeFiles/${name}.dir/cmake_pch.hxx.gch.sum
       CONTENT "${common_headers} ${ARGN} ${Boost_VERSION} ${fmt_VERSION} ${GTest_VERSION}")
endfunction()

# The two targets must have the same -O level, since GCC silently takes the precompiled header's.
function(tegula_use_precompiled target precompiled)
  target_precompile_headers(${target} REUSE_FROM ${precompiled})
  target_compile_options(${target} PRIVATE -fPIC)
endfunction()

tegula_precompile(tegula_headers)
