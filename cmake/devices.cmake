# The GPUs' back ends. Each is a module that the library loads from its own folder when the kind is
# first asked for, so nothing else links to a driver or to a maker's libraries.
option(TEGULA_CUDA "Build the CUDA back end if its toolkit is found" ON)
option(TEGULA_OPENCL "Build the OpenCL back end if OpenCL and CLBlast are found" ON)

# Makes the sources in kernels/<name> the module tegula_<name>, with the libraries that follow.
function(tegula_backend name)
  file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/kernels/${name}/*.cpp)
  if(NOT sources)
    return()
  endif()
  add_library(tegula_${name} MODULE ${sources})
  target_link_libraries(tegula_${name} PRIVATE tegula tegula_internal ${ARGN})
  tegula_use_precompiled(tegula_${name} tegula_headers)
  target_link_options(tegula_${name} PRIVATE LINKER:--no-undefined)
  set_target_properties(tegula_${name} PROPERTIES INSTALL_RPATH $ORIGIN
                        INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS tegula_${name} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
  add_dependencies(tegula_backends tegula_${name})
  message(STATUS "Building the ${name} back end")
endfunction()

add_custom_target(tegula_backends)

if(TEGULA_OPENCL)
  find_package(OpenCL QUIET)
  find_path(CLBLAST_INCLUDE_DIR clblast.h)
  find_library(CLBLAST_LIBRARY clblast)
  if(OpenCL_FOUND AND CLBLAST_INCLUDE_DIR AND CLBLAST_LIBRARY)
    add_library(tegula_clblast INTERFACE IMPORTED)
    target_include_directories(tegula_clblast INTERFACE ${CLBLAST_INCLUDE_DIR})
    target_link_libraries(tegula_clblast INTERFACE ${CLBLAST_LIBRARY} OpenCL::OpenCL)
    tegula_backend(opencl tegula_clblast)
  endif()
endif()

if(TEGULA_CUDA)
  find_package(CUDAToolkit 12.3 QUIET)
  find_path(CUDNN_INCLUDE_DIR cudnn.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
  if(TARGET CUDA::cublasLt AND TARGET CUDA::cusolver AND TARGET CUDA::nvrtc AND CUDNN_INCLUDE_DIR)
    # It takes only the headers, and loads each library when it first needs it.
    add_library(tegula_cuda_headers INTERFACE IMPORTED)
    target_include_directories(tegula_cuda_headers INTERFACE ${CUDAToolkit_INCLUDE_DIRS}
                               ${CUDNN_INCLUDE_DIR})
    tegula_backend(cuda tegula_cuda_headers PkgConfig::xxhash ${CMAKE_DL_LIBS})
    set_property(TARGET tegula_cuda APPEND PROPERTY BUILD_RPATH ${CUDAToolkit_LIBRARY_DIR})
    set_property(TARGET tegula_cuda APPEND PROPERTY INSTALL_RPATH ${CUDAToolkit_LIBRARY_DIR})
  endif()
endif()
