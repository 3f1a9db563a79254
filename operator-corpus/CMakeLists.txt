install(DIRECTORY include/ DESTINATION include)
install(DIRECTORY operators bugs DESTINATION share OPTIONAL)
