# The scan of a log needs only these two.
add_library(opr_symptom STATIC symptom.cpp batch.cpp)
target_link_libraries(opr_symptom PUBLIC opr_common opr_messages_symptom opr_messages_oracle)

add_library(opr_hunt STATIC space.cpp complexity.cpp mutator.cpp number_mutator.cpp text_mutator.cpp coverage.cpp
            examiner.cpp negator.cpp climber.cpp explorer.cpp simpler.cpp shrinker.cpp prolong.cpp on_path.cpp hunt.cpp)
target_link_libraries(opr_hunt PUBLIC opr_symptom opr_solver opr_feedback opr_messages_hunt)

add_executable(opreplay-hunter main.cpp)
target_link_libraries(opreplay-hunter PRIVATE opr_hunt)
install(TARGETS opreplay-hunter)
