find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

file(GLOB support CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support STATIC ${support})
target_link_libraries(test_support PUBLIC tegula tegula_internal GTest::gmock tsl::robin_map)
# Tests spend their time in the library, so optimising them would only slow the build.
target_compile_options(test_support PUBLIC -O0)
tegula_precompile(test_headers <gmock/gmock.h>)
target_link_libraries(test_headers PRIVATE GTest::gmock)
target_compile_options(test_headers PRIVATE -O0)
tegula_use_precompiled(test_support test_headers)

# A folder of *_test.cpp files is one program. A folder with a CMakeLists.txt describes itself.
file(GLOB entries CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *)
list(REMOVE_ITEM entries bench)
foreach(folder IN LISTS entries)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*_test.cpp)
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/CMakeLists.txt)
    add_subdirectory(${folder})
  elseif(sources)
    add_executable(${folder}_tests ${sources})
    target_link_libraries(${folder}_tests PRIVATE test_support GTest::gmock_main rapidcheck
                          ZLIB::ZLIB)
    tegula_use_precompiled(${folder}_tests test_headers)
    gtest_discover_tests(${folder}_tests DISCOVERY_MODE PRE_TEST
                         PROPERTIES LABELS ${folder} TIMEOUT 300)
  endif()
endforeach()
