# Without PostgreSQL 15's server headers, everything but the extension is built.
# The search is not cached, or another version's pg_config would still be used once 15 is installed.
find_program(PG_CONFIG pg_config HINTS /usr/lib/postgresql/15/bin /usr/pgsql-15/bin NO_CACHE)
if(PG_CONFIG)
  execute_process(COMMAND ${PG_CONFIG} --version --includedir-server --bindir
                  OUTPUT_VARIABLE answers OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  string(REPLACE "\n" ";" answers "${answers}")
endif()
string(REGEX MATCH "^PostgreSQL 15[^;]*;([^;]+);([^;]+)$" found "${answers}")
if(NOT found OR NOT EXISTS "${CMAKE_MATCH_1}/postgres.h")
  message(STATUS "PostgreSQL 15's server headers are missing, so `opreplay db` will not work")
  return()
endif()

add_library(opreplay_extension MODULE calls.c folds.c link.c live.c lookahead.c module.c scans.c types.c
                                      implied.c planning.c recorded.c replay.c)
set_target_properties(opreplay_extension PROPERTIES PREFIX "" OUTPUT_NAME opreplay)
target_include_directories(opreplay_extension SYSTEM PRIVATE ${CMAKE_MATCH_1})
target_compile_definitions(opreplay_extension PRIVATE _GNU_SOURCE)
target_compile_options(opreplay_extension PRIVATE -fno-strict-aliasing -fwrapv -Wno-unused-parameter)
target_link_options(opreplay_extension PRIVATE -Wl,-Bsymbolic)
install(TARGETS opreplay_extension DESTINATION postgres)
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/bindir "${CMAKE_MATCH_2}")
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/bindir DESTINATION postgres)
