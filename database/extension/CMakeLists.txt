# The variable PG_CONFIG, of CMake or of the environment, chooses the PostgreSQL. Otherwise it is 15 if that is
# installed, or else that of the pg_config on PATH. Without server headers, everything but the extension is built.
# The search is not cached, or another version's pg_config would still be used once 15 is installed.
if(NOT PG_CONFIG AND NOT "$ENV{PG_CONFIG}" STREQUAL "")
  set(PG_CONFIG $ENV{PG_CONFIG})
  set(is_demanded TRUE)
endif()
find_program(PG_CONFIG pg_config HINTS /usr/lib/postgresql/15/bin /usr/pgsql-15/bin NO_CACHE)
if(PG_CONFIG)
  execute_process(COMMAND ${PG_CONFIG} --version --includedir-server --bindir
                  OUTPUT_VARIABLE answers OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  string(REPLACE "\n" ";" answers "${answers}")
endif()
string(REGEX MATCH "^PostgreSQL (1[5-8])[^;]*;([^;]+);([^;]+)$" found "${answers}")
set(postgres_version ${CMAKE_MATCH_1})
set(postgres_headers ${CMAKE_MATCH_2})
set(postgres_programs ${CMAKE_MATCH_3})
if(NOT found OR NOT EXISTS "${postgres_headers}/postgres.h")
  if(is_demanded)
    message(FATAL_ERROR "PG_CONFIG=${PG_CONFIG} leads to no server headers of PostgreSQL 15 to 18")
  endif()
  message(STATUS "The server headers of PostgreSQL 15 to 18 are missing, so `opreplay db` will not work")
  return()
endif()

add_library(opreplay_extension MODULE calls.c folds.c link.c live.c lookahead.c module.c scans.c types.c
                                      clocks.c implied.c planning.c recorded.c replay.c
                                      changes.c containers.c guards.c keys.c misuse.c modifiers.c vacuum.c)
target_sources(opreplay_extension PRIVATE encrypt.c plain_values.c)
set_target_properties(opreplay_extension PROPERTIES PREFIX "" OUTPUT_NAME opreplay)
target_include_directories(opreplay_extension SYSTEM PRIVATE ${postgres_headers})
target_sources(opreplay_extension PRIVATE install.c joins.c logins.c spreads.c zones.c)
target_sources(opreplay_extension PRIVATE sight.c sight_queries.c sight_tables.c)
target_compile_definitions(opreplay_extension PRIVATE _GNU_SOURCE)
target_compile_options(opreplay_extension PRIVATE -fno-strict-aliasing -fwrapv -Wno-unused-parameter)
# The headers of a server that was built on an older system may ask for <xlocale.h>, which is now in <locale.h>.
file(CONFIGURE OUTPUT fallback/xlocale.h CONTENT "#include <locale.h>\n")
target_compile_options(opreplay_extension PRIVATE -idirafter${CMAKE_CURRENT_BINARY_DIR}/fallback)
target_link_options(opreplay_extension PRIVATE -Wl,-Bsymbolic)
install(TARGETS opreplay_extension DESTINATION postgres)
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/bindir "${postgres_programs}")
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/version "${postgres_version}")
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/bindir ${CMAKE_CURRENT_BINARY_DIR}/version DESTINATION postgres)
