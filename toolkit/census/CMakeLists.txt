add_executable(opreplay-census main.cpp census.cpp crowds.cpp group.cpp tally.cpp fates.cpp stand_ins.cpp)
target_link_libraries(opreplay-census PRIVATE opr_tracer_host opr_symptom opr_messages_census SQLite::SQLite3)
install(TARGETS opreplay-census)
