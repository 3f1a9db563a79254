# Each schema becomes a library, opr_messages_NAME, and a Python module beside the schema's own package.
set(Protobuf_USE_STATIC_LIBS ON)
find_package(Protobuf 3.21 REQUIRED)
set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
file(GLOB schemas CONFIGURE_DEPENDS opreplay_runtime/messages/*.proto)
foreach(schema ${schemas})
  get_filename_component(name ${schema} NAME_WE)
  set(stem ${generated}/opreplay_runtime/messages/${name})
  add_custom_command(OUTPUT ${stem}.pb.cc ${stem}.pb.h ${stem}_pb2.py ${stem}_pb2.pyi DEPENDS ${schema}
    COMMAND protobuf::protoc -I${CMAKE_CURRENT_SOURCE_DIR} --cpp_out=${generated} --python_out=${generated}
            --pyi_out=${generated} ${schema})
  add_library(opr_messages_${name} STATIC ${stem}.pb.cc)
  target_include_directories(opr_messages_${name} SYSTEM PUBLIC ${generated})
  target_link_libraries(opr_messages_${name} PUBLIC protobuf::libprotobuf-lite)
  file(STRINGS ${schema} imports REGEX "^import ")
  list(TRANSFORM imports REPLACE ".*/([a-z_]+)\\.proto.*" "opr_messages_\\1")
  target_link_libraries(opr_messages_${name} PUBLIC ${imports})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${schema})
  install(FILES ${stem}_pb2.py ${stem}_pb2.pyi DESTINATION ../messages)
endforeach()

add_subdirectory(common)
add_subdirectory(runtime)
