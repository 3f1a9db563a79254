install(DIRECTORY include/ DESTINATION include)
install(DIRECTORY operators bugs demo DESTINATION share OPTIONAL)
