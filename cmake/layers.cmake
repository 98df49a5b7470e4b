include(GNUInstallDirs)

# What code inside the project compiles against, tests included.
add_library(tegula_internal INTERFACE)
target_include_directories(tegula_internal INTERFACE
  ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/runtime ${PROJECT_SOURCE_DIR}/runtime/include)
target_link_libraries(tegula_internal INTERFACE fmt::fmt Boost::headers)

# Makes every source under `folder` the target tegula_<name>, which uses the libraries that follow.
function(tegula_layer name folder)
  if(name IN_LIST TEGULA_LEAVE_OUT)
    return()
  endif()
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${folder}/*.cpp)
  # The GPUs' back ends are modules of their own.
  list(FILTER sources EXCLUDE REGEX "/kernels/(cuda|opencl)/[^/]*$")
  add_library(tegula_${name} OBJECT ${sources})
  target_link_libraries(tegula_${name} PRIVATE tegula_internal ${ARGN})
  if(name STREQUAL "kernels")
    tegula_precompile(tegula_kernel_headers)
    tegula_use_precompiled(tegula_kernels tegula_kernel_headers)
    foreach(target tegula_kernels tegula_kernel_headers)
      target_compile_options(${target} PRIVATE $<$<OR:$<CONFIG:Release>,$<CONFIG:>>:-O3>)
    endforeach()
  else()
    tegula_use_precompiled(tegula_${name} tegula_headers)
  endif()
  set_property(GLOBAL APPEND PROPERTY tegula_layers tegula_${name})
endfunction()

# One shared library: ops and kernels enter their tables from static objects, which a static
# archive would drop, and users need none of the dependencies' headers.
function(tegula_library)
  get_property(layers GLOBAL PROPERTY tegula_layers)
  add_library(tegula SHARED)
  add_library(tegula::tegula ALIAS tegula)
  target_link_libraries(tegula PRIVATE ${layers})
  target_link_options(tegula PRIVATE LINKER:-Bsymbolic-functions LINKER:--build-id
                      LINKER:--exclude-libs,liblapacke.a:liblapack.a)
  target_compile_features(tegula PUBLIC cxx_std_20)
  target_include_directories(tegula PUBLIC
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/runtime/include>
    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  set_target_properties(tegula PROPERTIES VERSION ${PROJECT_VERSION}
                        SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
endfunction()
