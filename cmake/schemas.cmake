# The models' protobuf schemas, as the library tegula_schemas: ONNX's own, and every NAME.proto under
# runtime/import, which code includes as <NAME.pb.h>.
#
# They use the lite runtime, which has no process-wide pool of message names, and their classes are
# hidden and in namespaces of our own. So they cannot clash with another copy in the same process,
# such as those of Python's onnx and coremltools.
find_package(Protobuf REQUIRED)
find_file(ONNX_SCHEMA onnx/onnx.proto REQUIRED)

function(tegula_schemas)
  set(folder ${CMAKE_BINARY_DIR}/schemas)
  file(READ ${ONNX_SCHEMA} onnx)
  string(REPLACE "package onnx;" "package tegula.onnx_schema;" onnx "${onnx}")
  if(NOT onnx MATCHES "string overload = 13")
    # IR versions 9 and 10 gave functions default attributes and overloads.
    string(REPLACE "message NodeProto {" "message NodeProto { optional string overload = 8;"
           onnx "${onnx}")
    string(REPLACE "message FunctionProto {" "message FunctionProto { optional string overload = 13;"
           onnx "${onnx}")
  endif()
  if(NOT onnx MATCHES "attribute_proto = 11")
    string(REPLACE "message FunctionProto {"
           "message FunctionProto { repeated AttributeProto attribute_proto = 11;" onnx "${onnx}")
  endif()
  file(CONFIGURE OUTPUT ${folder}/onnx.proto CONTENT "@onnx@" @ONLY)
  file(GLOB_RECURSE own CONFIGURE_DEPENDS
       ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../runtime/import/*.proto)

  add_library(tegula_schemas STATIC)
  foreach(schema ${folder}/onnx.proto ${own})
    get_filename_component(schema ${schema} ABSOLUTE)
    get_filename_component(name ${schema} NAME_WE)
    get_filename_component(home ${schema} DIRECTORY)
    add_custom_command(OUTPUT ${folder}/${name}.pb.cc ${folder}/${name}.pb.h
                       COMMAND protobuf::protoc --cpp_out=lite:${folder} -I${home} ${schema}
                       DEPENDS ${schema} VERBATIM)
    target_sources(tegula_schemas PRIVATE ${folder}/${name}.pb.cc)
  endforeach()
  target_include_directories(tegula_schemas SYSTEM PUBLIC ${folder})
  target_link_libraries(tegula_schemas PUBLIC protobuf::libprotobuf-lite)
  # Parsing is a small part of loading, and weights are copied by the library in any case.
  target_compile_options(tegula_schemas PRIVATE -O0 -w -fvisibility=hidden)
endfunction()

tegula_schemas()
