add_executable(opreplay-guesser main.cpp guesser.cpp)
target_link_libraries(opreplay-guesser PRIVATE opr_hunt opr_anonymized opr_messages_guess)
# It borrows only the hunter's mutator, and loading LLVM would take longer than all of its work.
target_link_options(opreplay-guesser PRIVATE LINKER:--as-needed)
install(TARGETS opreplay-guesser)
