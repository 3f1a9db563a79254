add_executable(opreplay-branches main.cpp)
target_link_libraries(opreplay-branches PRIVATE opr_log opr_messages_branches)
# The exported symbol replaces debug.so's empty hook.
target_link_options(opreplay-branches PRIVATE LINKER:--export-dynamic-symbol=opr_debug_decision)
