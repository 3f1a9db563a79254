# The logic, which talks to nobody.
add_library(opr_tracer STATIC columns.cpp selected_calls.cpp secret_call.cpp verdicts.cpp groups.cpp fallbacks.cpp
                              figures.cpp anonymizer.cpp preview.cpp group_key.cpp pseudonyms.cpp exposure.cpp
                              value_samples.cpp footprint_writer.cpp)
target_link_libraries(opr_tracer PUBLIC opr_verifier opr_log opr_selection opr_anonymized opr_messages_tracer)

# Gives that logic its rules and solvers, by asking Python.
add_library(opr_tracer_host STATIC python_host.cpp)
target_link_libraries(opr_tracer_host PUBLIC opr_tracer opr_messages_tracer_host)

add_executable(opreplay-tracer main.cpp)
target_link_libraries(opreplay-tracer PRIVATE opr_tracer_host)
install(TARGETS opreplay-tracer)
